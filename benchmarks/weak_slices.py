"""Planted weak slices, and sound models: python benchmarks/weak_slices.py [SETTING=VALUE ...]

The slice is one region's applications by phone, which are 3% of the rows.
"""

import sys
import tempfile
import time
from unittest import mock

import numpy as np
import pandas as pd

import whole_run
from cellpipe.evaluation import weak_spots
from cellpipe_components.steps import fitted, measuring
from cellpipe_components.steps.run import run_through
from markdown_tables import line, table

ROWS = {"train": 24_000, "valid": 4000, "test": 8000}
SLICE = {"region": "A", "channel": "phone"}
CASES = {
    "Nothing": ("", (), 20),
    "Its labels are noise in every row": ("noise", tuple(ROWS), 10),
    "Its odds are 4 times as high in the test rows": ("shift", ("test",), 10),
}


def applications(rows: int, seed: int, fault: str = "") -> pd.DataFrame:
    """`true` has each row's log-odds without the fault, and `slice` says whether it is in it."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(rows, 8)).round(3)).add_prefix("x")
    frame["region"] = random.choice([*"ABCDE"], rows, p=[0.15, 0.25, 0.2, 0.2, 0.2])
    frame["channel"] = random.choice(["phone", "web", "branch"], rows, p=[0.2, 0.5, 0.3])
    true = 1.2 * frame.x0 - 0.8 * frame.x1 + 0.6 * frame.x2.abs() + 0.6 * frame.x3 * frame.x4
    true += 0.4 * (frame.channel == "web") - 1.9
    within = (frame.region == "A") & (frame.channel == "phone")
    logit = true.mask(within, {"": true, "noise": -1.0, "shift": true + np.log(4)}[fault])
    return frame.assign(true=true, slice=within, y=(random.logistic(logit) > 0).astype(int))


def sides(seed: int, fault: str = "", faulty: tuple[str, ...] = ()) -> dict[str, pd.DataFrame]:
    return {
        side: applications(rows, 3 * seed + at, fault * (side in faulty)).drop(
            columns=["true", "slice"]
        )
        for at, (side, rows) in enumerate(ROWS.items())
    }


def found(seed: int, fault: str, faulty: tuple[str, ...]) -> list[dict]:
    """By a run without its export and its plots."""
    with tempfile.TemporaryDirectory() as root:
        work = whole_run.started(root, sides(seed, fault, faulty), "y", seed, sys.argv[1:])
        run_through(work, work.request.steps[-3])
        trained = fitted.load(work)
        scored = {side: trained.outputs(side) for side in ("valid", "test")}
        return measuring.weak_spots_of(work, trained, scored)


def time_added() -> float:
    """To a whole run, as a share."""
    find, spent = weak_spots.find, []

    def timed(*arguments: object) -> list[dict]:
        began, spots = time.process_time(), find(*arguments)
        spent.append(time.process_time() - began)
        return spots

    with mock.patch.object(weak_spots, "find", timed):
        seconds = whole_run.run(sides(0), "y", 0, sys.argv[1:]).figures["seconds"]
    return sum(spent) / (seconds - sum(spent))


def main() -> None:
    table("Weak spots", "Planted", "Runs", "With any", "With the slice first")
    for title, (fault, faulty, runs) in CASES.items():
        spots = [found(seed, fault, faulty) for seed in range(runs)]
        firsts = (
            dict(zip(one[0]["fields"], one[0]["values"], strict=True)) for one in spots if one
        )
        line(title, *map(str, (runs, sum(map(bool, spots)), list(firsts).count(SLICE))))
    print(f"\nThe search adds {time_added():.1%} to a run's CPU time.")


if __name__ == "__main__":
    main()
