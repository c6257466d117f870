"""Fields that matter only in a pair, which IV alone would drop."""

import io

import pandas as pd
import pytest

from cellpipe.preparation import funnel
from cellpipe_components.steps import preparation
from helpers import prepare, saved, statuses
from planted import hidden_pairs


@pytest.mark.parametrize("levels", [0, 6], ids=["numbers", "categories"])
def test_paired_fields_take_places_and_name_their_partners(levels, tmp_path):
    truth = hidden_pairs(12_000, 200, seed=0, levels=levels, bias=0)
    # A spreadsheet must take neither a field's name nor its partner's for a formula.
    frame = truth.frame.rename(columns=lambda name: name.replace("f", "=f"))
    data, paired = saved(frame, tmp_path / "t.parquet"), set().union(*truth.pairs)

    def kept(work):
        return {name[1:] for name, status in statuses(work).items() if status == funnel.KEPT}

    by_iv = kept(prepare(tmp_path, data, "profile.keep=24", "profile.rescue=false", last="profile"))
    work = prepare(tmp_path, data, "profile.keep=24", last="profile")
    assert len(kept(work)) == 24
    assert kept(work) - by_iv == paired - by_iv != set()
    rows = pd.read_csv(io.StringIO(funnel.as_csv(preparation.iv_table(work)))).dropna(
        subset="rescued_by"
    )
    assert {name.removeprefix("'=") for name in rows.field} == paired - by_iv
    for names in rows[["field", "rescued_by"]].itertuples(index=False):
        assert frozenset(name.removeprefix("'=") for name in names) in truth.pairs


def test_without_pairs_no_field_is_rescued(tmp_path):
    frame = hidden_pairs(6000, 300, seed=1, levels=6).frame
    data = saved(
        frame.assign(y=(frame.y.sample(frac=1, random_state=0).to_numpy())), tmp_path / "t.parquet"
    )
    work = prepare(tmp_path, data, "profile.keep=24", last="profile")
    assert [entry.field for entry in preparation.iv_table(work) if entry.rescued_by] == []
