"""The steps of a run, in their order. The command line, the estimators and Kubeflow read this."""

from collections.abc import Callable
from operator import attrgetter
from typing import Literal, NamedTuple

from cellpipe.catalog import ModelSpec


class Step(NamedTuple):
    name: str
    """Its function's, and its folder's."""
    module: str
    """Of `steps`."""
    pod: Literal["spark", "gpu", "cpu"]
    reads: tuple[str, ...] = ()
    """The settings that it is the first to read. Any that no step names count from the start."""
    revision: int = 1
    """Raise it when the step's result changes, so that work of older code is done again."""
    is_shared: bool = False
    """Whether its result serves any model, so that a comparison does it once."""
    is_search: bool = False
    """Whether it chooses fields or pairs, which retraining takes from the champion."""
    serves: Callable[[ModelSpec], object] = lambda model: True
    """Whether a model needs it."""
    follows: tuple[str, ...] = ()
    """The steps that it waits for, unless that is the one listed before it."""
    time: int = 0
    """Its weight in dividing what is left of a time limit. A step without one cannot be cut."""

    @property
    def is_divisible(self) -> bool:
        """Whether several processes can share it. Screening and refitting take one."""
        return self.pod == "gpu" and self.name not in ("screen", "refit")


_SEARCHES, _NETWORK, _TREES = map(attrgetter, ("searches", "network", "has_trees"))
_SCORECARD = attrgetter("is_scorecard")
_PROFILE = ("profile", "engine", "trees.min_count")
_POINTS = ("points", "adverse", "model")
_DNA = ("scan", "dna", "effort", "embedding_size", "backend")

STEPS = (
    Step("ingest", "ingesting", "spark", is_shared=True),
    Step("profile", "preparation", "spark", _PROFILE, is_shared=True),
    Step("encode", "preparation", "spark", ("fairness.reweigh",), is_shared=True),
    Step("screen", "learning", "gpu", ("screen", "seed", "device"), is_shared=True, is_search=True),
    Step("dna", "learning", "gpu", _DNA, is_search=True, serves=_SEARCHES, time=2),
    Step("genome", "learning", "gpu", ("genome",), is_search=True, serves=_SEARCHES, time=2),
    Step("history", "preparation", "spark", ("trees", "model"), serves=_TREES),
    Step("trees", "modelling", "cpu", serves=_TREES, time=5),
    Step("retrain", "learning", "gpu", ("retrain",), serves=_NETWORK, time=4),
    Step("blend", "modelling", "cpu", serves=_TREES),
    Step("refit", "refitting", "gpu", ("refit",), serves=_TREES, time=5),
    Step("scorecard", "modelling", "cpu", _POINTS, 2, serves=_SCORECARD, follows=("genome",)),
    Step("export", "exporting", "cpu", ("fairness",), follows=("refit", "scorecard")),
    Step("evaluate", "evaluating", "cpu", ("segment",), 2),
)


def named(name: str) -> Step:
    return next(step for step in STEPS if step.name == name)


def just_before(name: str) -> tuple[str, ...]:
    place = STEPS.index(named(name))
    return named(name).follows or tuple(step.name for step in STEPS[:place][-1:])


def up_to(name: str) -> tuple[Step, ...]:
    """That step, and all that it depends on."""
    needed = {name} | {step.name for earlier in just_before(name) for step in up_to(earlier)}
    return tuple(step for step in STEPS if step.name in needed)


def after(name: str) -> tuple[Step, ...]:
    """All that depend on that step."""
    return tuple(step for step in STEPS if step.name != name and named(name) in up_to(step.name))


def shared() -> list[Step]:
    return [step for step in STEPS if step.is_shared]
