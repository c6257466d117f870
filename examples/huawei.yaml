# Huawei's DIGIX 2020 advertising set. Of its seven days, the sixth validates and the last tests.
#   cellpipe run train_data.csv --config examples/huawei.yaml --out runs/huawei
label: label
name: huawei
time_column: pt_d
split: {valid: 0.14, test: 0.14}
input:
  lists: {communication_onlinerate: ^}  # the hours in which the user is online
categorical: [
  uid, task_id, adv_id, creat_type_cd, adv_prim_id, dev_id, inter_type_cd, slot_id,
  spread_app_id, tags, app_first_class, app_second_class, city, device_name, career, gender,
  net_type, residence, emui_dev, indu_name
]
