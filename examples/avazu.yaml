# Avazu's click-through rate set, from Kaggle. The latest hours validate and test.
#   cellpipe run train.gz --config examples/avazu.yaml --out runs/avazu
label: click
name: avazu
drop: [id]
time_column: hour
categorical: [
  C1, banner_pos, device_type, device_conn_type, C14, C15, C16, C17, C18, C19, C20, C21
]
