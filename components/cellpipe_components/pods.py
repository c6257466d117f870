"""One thin Kubeflow component a step.

A component's body is copied into the pipeline's YAML and runs alone, so it imports what it
calls. Each returns the work folder, which is how the next step waits for it.
"""


def ingest(
    data: str,
    label: str,
    positive: str,
    valid: str,
    test: str,
    drop: str,
    categorical: str,
    time_column: str,
    name: str,
    settings: str,
    work_root: str,
    out: str,
    tracking_uri: str,
) -> str:
    from cellpipe.settings import load
    from cellpipe_components import preparation, tracking
    from cellpipe_components.work import Work, home

    chosen = load(
        settings,
        label=label,
        positive=positive,
        drop=drop,
        categorical=categorical,
        time_column=time_column,
        name=name,
    )
    tracking.check(tracking_uri)
    work = Work.start(work_root or str(home() / "work"), chosen, data, valid, test, out)
    preparation.ingest(work)
    return work.uri


def profile(work: str) -> str:
    from cellpipe_components import preparation
    from cellpipe_components.work import Work

    preparation.profile(Work(work))
    return work


def encode(work: str) -> str:
    from cellpipe_components import preparation
    from cellpipe_components.work import Work

    preparation.encode(Work(work))
    return work


def screen(work: str) -> str:
    from cellpipe_components import learning
    from cellpipe_components.work import Work

    learning.screen(Work(work))
    return work


def dna(work: str) -> str:
    from cellpipe_components import learning
    from cellpipe_components.work import Work

    learning.dna(Work(work))
    return work


def genome(work: str) -> str:
    from cellpipe_components import learning
    from cellpipe_components.work import Work

    learning.genome(Work(work))
    return work


def retrain(work: str) -> str:
    from cellpipe_components import learning
    from cellpipe_components.work import Work

    learning.retrain(Work(work))
    return work


def export(work: str) -> str:
    from cellpipe_components import release
    from cellpipe_components.work import Work

    release.export(Work(work))
    return work


def evaluate(work: str) -> str:
    from cellpipe_components import release
    from cellpipe_components.work import Work

    release.evaluate(Work(work))
    return work


def register(work: str, tracking_uri: str) -> str:
    """Returns the registered model's URI."""
    from cellpipe_components import registration
    from cellpipe_components.work import Work

    return registration.register(Work(work), tracking_uri)
