import numpy as np
import pytest

from cellpipe.fields.field import Field
from cellpipe.fields.rates import UNIT
from cellpipe.preparation import counting
from cellpipe.preparation.engine import LocalEngine
from cellpipe.preparation.rows import Rows, Side
from cellpipe.training.histories import EarlierRows

FIELDS = [Field(name, "id", values=list(range(6))) for name in "ab"]


@pytest.mark.parametrize("wait", [0, 3])
@pytest.mark.parametrize("has_clients", [False, True])
def test_a_row_sees_just_the_other_clients_rows_whose_labels_were_known(wait, has_clients):
    random = np.random.default_rng(0)
    codes, labels = random.integers(2, 8, (400, 2), np.int32), random.integers(2, size=400)
    times, client = random.integers(20, size=400) * 1.0, random.integers(40, size=400, dtype="u8")
    rows = Rows(codes, labels, clients=client if has_clients else None, times=times)
    side = Side.of(rows.take(slice(150)), rows.take(slice(150, None)))
    tables = counting.count(side, FIELDS, [("a",), ("a", "b")], 1, LocalEngine())
    sampled = client < 25
    history = EarlierRows(FIELDS, tables, rows.take(sampled), 1, side, wait)

    may_see = (times + wait < times[:, None]) & ((client != client[:, None]) | (not has_clients))
    for table in (0, 1):
        sees = may_see & (codes[:, : table + 1] == codes[:, None, : table + 1]).all(axis=2)
        count, sums = history.for_rates(table, seed=0)
        assert np.array_equal(count, sees.sum(axis=1)[sampled])
        assert np.array_equal(sums[:, 0] / UNIT, (sees @ labels)[sampled])
