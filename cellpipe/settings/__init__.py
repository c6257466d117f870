"""What a run can be told, and how it is told."""

from cellpipe.settings.layers import (
    changed,
    dump,
    flatten,
    given,
    load,
    nested,
    shareable,
    validate,
)
from cellpipe.settings.schema import (
    Backend,
    ColumnSettings,
    DnaSettings,
    GateSettings,
    GenomeSettings,
    InputSettings,
    ObjectiveName,
    RetrainSettings,
    ScanSettings,
    Settings,
    SparkSettings,
    TreeSettings,
)

__all__ = [
    "Backend",
    "ColumnSettings",
    "DnaSettings",
    "GateSettings",
    "GenomeSettings",
    "InputSettings",
    "ObjectiveName",
    "RetrainSettings",
    "ScanSettings",
    "Settings",
    "SparkSettings",
    "TreeSettings",
    "changed",
    "dump",
    "flatten",
    "given",
    "load",
    "nested",
    "shareable",
    "validate",
]
