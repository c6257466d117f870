"""Where a step runs, and where DATA is: in files, or in a source that is staged as files."""

import os

from cellpipe import storage
from cellpipe.settings import Settings
from cellpipe.sources import address, staging
from cellpipe_components.work import engines

_CATALOG = "table:"


def absolute(data: str) -> str:
    """DATA as it may be stored: the same in any process, and without a password."""
    return data if data.startswith(_CATALOG) else "#".join(filter(None, address.parsed(data)))


def fingerprint(data: str, settings: Settings) -> str:
    if not data.startswith(_CATALOG):
        return staging.fingerprint(data)
    from cellpipe_spark import catalog

    with engines.spark(settings) as spark:
        return catalog.fingerprint(spark, data.removeprefix(_CATALOG))


def as_files(data: str, settings: Settings, folder: str) -> str:
    """DATA itself, or `folder` once it has been written there as Parquet or text."""
    if not data.startswith(_CATALOG):
        return staging.stage(data, settings.input.decimal, folder)
    from cellpipe_spark import catalog

    storage.remove(folder)  # An earlier try may have cut the table up differently.
    with engines.spark(settings) as spark:
        catalog.stage(spark, data.removeprefix(_CATALOG), folder)
    return folder


def in_a_pod() -> bool:
    """KFP's local runner is none: it sets no variable from a pod's fields."""
    return "CELLPIPE_POD_NAME" in os.environ
