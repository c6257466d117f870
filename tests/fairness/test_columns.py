"""Protected columns in preparation: never fields, and cut into groups that name no one."""

import numpy as np
import pandas as pd
import pytest

from cellpipe import settings
from cellpipe.errors import CellpipeError
from cellpipe_components.steps.preparation import encoded_table, groupings
from fair_tables import planted
from helpers import prepare, saved, sides_of, statuses

FRAME = planted(2000)


@pytest.mark.parametrize(
    ("told", "message"),
    [
        (["objective=regression"], "needs a yes/no label"),
        (["objective=multiclass"], "needs a yes/no label"),
        (["keep=age"], "'age' is protected"),
        (["monotone=age=up"], "'age' is protected"),
        (["time_column=age"], "'age' is protected"),
        (["split.key=age"], "'age' is protected"),
        (["related.cohorts.key=age"], "'age' is protected"),
        (["fairness.reweigh={sex: {male: 0.5}}"], "Add that to --protected"),
        (["fairness.reweigh={age: {old: 1}}"], "less than 1"),
    ],
)
def test_what_cannot_work_is_refused_by_the_settings(told, message):
    with pytest.raises(CellpipeError, match=message):
        settings.load("", ["label=y", "protected=age", *told])


@pytest.mark.parametrize(
    ("told", "message"),
    [
        (["protected=sexe"], "named in --protected"),
        (["protected=y"], "is the label"),
        (["protected=sex", "fairness.reweigh={sex: {women: 0.5}}"], "are .*'male', 'female'"),
    ],
)
def test_what_the_table_lacks_is_refused_before_training(told, message, tmp_path):
    with pytest.raises(CellpipeError, match=message):
        prepare(tmp_path, saved(FRAME[:400], tmp_path / "t.parquet"), *told)


def test_no_field_comes_from_one_not_even_through_a_date_or_a_related_table(tmp_path):
    born = pd.Timestamp("1960-01-01") + pd.to_timedelta(np.arange(2000) * 7, "D")
    frame = FRAME.assign(id=range(2000), born=born, sex=np.where(FRAME.y, "female", "male"))
    facts = saved(frame[["id", "sex", "late"]], tmp_path / "facts.parquet")
    told = "protected=sex,born", "split.key=id", f"related.facts.data={facts}"
    work = prepare(tmp_path, saved(frame.drop(columns="late"), tmp_path / "t.parquet"), *told)
    found = statuses(work)
    assert {n: s for n, s in found.items() if "sex" in n or "born" in n} == {
        "sex": "protected",
        "born": "protected",
    }
    assert any("facts.late" in name for name in found)
    assert groupings(work)[1].names[1].startswith("< 196")


def test_groups_follow_their_rows_into_the_shards_and_reweigh_no_figure(tmp_path):
    frame = FRAME.assign(sex=np.where(FRAME.city == "Oslo", "female", "male"))
    frame.loc[:9, ["sex", "city"]] = "a rare one", "Graz"
    frame.loc[frame.index[frame.sex == "female"][:9], "sex"] = "FEMALE"
    data, told = saved(frame, tmp_path / "t.csv"), ["protected=sex,age", "columns.age.edges=25,62"]
    work = prepare(tmp_path, data, *told, "fairness.reweigh={sex: {female: -0.5}}")
    sex, age = groupings(work)
    assert age.names == ["(missing)", "≤ 24", "25 to 61", "≥ 62"]
    assert sex.names == ["(missing)", "(other)", "male", "female"]
    assert "rare one" not in sex.model_dump_json()
    table = encoded_table(work)
    (city,) = table.named(["city"])
    rows = table.learning("train", [city]).first(2000)
    is_woman = rows.groups[:, 0] == sex.names.index("female")
    assert (is_woman == (rows.codes[:, 0] == city.text_codes()["Oslo"])).all()
    assert (rows.weights == np.where(is_woman, 1.5 - rows.labels, 1)).all()
    assert set(table.calibrating([city], stops=True).first(2000).weights) == {0.5, 1, 1.5}
    assert table.calibrating([city]).first(2000).weights is None
    assert table.side("train", [city]).first(2000).weights is None
    assert (sides_of(work) == sides_of(prepare(tmp_path / "plain", data))).all()
