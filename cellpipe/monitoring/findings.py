"""What one test says, and the thresholds by which it becomes an alert, or is only to be watched."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from pydantic import TypeAdapter, ValidationError

from cellpipe.errors import CellpipeError, suggestion
from cellpipe.settings import flatten

NEED_LABELS = "auc", "accuracy", "rmse", "calibration"
"""Kinds of finding."""

Thresholds = dict[str, float]
_ALERT: Thresholds = {
    "calibration": 0.2,
    "fall": 0.03,
    "rmse": 0.1,
    "psi": 0.1,
    "pair_psi": 0.02,
    "rise": 0.01,
    "impact": 0.1,
    "chance": 0.001,
}
_WATCH_CHANCE = 0.02
_THRESHOLD_OF_KIND = {
    **dict.fromkeys(["auc", "accuracy", "estimated_auc", "estimated_accuracy"], "fall"),
    **dict.fromkeys(["out_of_range", "new", "missing"], "rise"),
    **dict.fromkeys(["score", "drift"], "psi"),
    "pair": "pair_psi",
    "rmse": "rmse",
    "impact": "impact",
    "calibration": "calibration",
}


class Finding(NamedTuple):
    kind: str
    fields: tuple[str, ...]
    """Those at fault: none, one, or a pair."""
    p: float
    size: float
    """In the units of its kind's threshold."""
    message: str
    stands_out: bool = False
    """Whether the fault is much larger in this segment than in the others."""

    @property
    def subject(self) -> object:
        """One alert about it is enough."""
        return self.fields or self.kind

    def reaches(self, thresholds: Thresholds) -> bool:
        """Whether it is large enough, if it is real."""
        return self.size >= thresholds[_THRESHOLD_OF_KIND[self.kind]]


class Policy(NamedTuple):
    """The two levels."""

    alert: Thresholds
    watch: Thresholds

    @staticmethod
    def of(given: Mapping[str, Any]) -> "Policy":
        """From the sections `alert` and `watch` of the user's settings."""
        alert = _level("alert", _ALERT, given)
        halves = {name: least / 2 for name, least in alert.items()}
        watch = _level("watch", halves | {"chance": max(_WATCH_CHANCE, alert["chance"])}, given)
        for name, least in alert.items():
            if watch[name] < least if name == "chance" else watch[name] > least:
                raise CellpipeError(
                    f"watch.{name} ({watch[name]:g}) asks for more than alert.{name} ({least:g}). "
                    "Set both, with the stricter one for an alert."
                )
        return Policy(alert, watch)


def percent(share: float) -> str:
    return f"{share:.2%}" if 0 < share < 0.01 else f"{share:.1%}"


def _level(level: str, defaults: Thresholds, given: Mapping[str, Any]) -> Thresholds:
    thresholds, known = dict(defaults), flatten({level: defaults})
    for name, value in flatten({level: given[level]} if given.get(level) else {}).items():
        if name not in known:
            raise CellpipeError(f"There is no setting {name!r}.{suggestion(name, known)}")
        try:
            number = TypeAdapter(float).validate_python(value)
        except ValidationError:
            number = 0
        most, bound = (1, " and below 1") if name.endswith(".chance") else (float("inf"), "")
        if not 0 < number < most:
            raise CellpipeError(f"The setting {name!r} needs a number above 0{bound}: {value!r}.")
        thresholds[name.partition(".")[2]] = number
    return thresholds
