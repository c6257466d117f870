"""What a run can be told, and how it is told."""

from cellpipe.settings.layers import changed as changed
from cellpipe.settings.layers import dump as dump
from cellpipe.settings.layers import flatten as flatten
from cellpipe.settings.layers import given as given
from cellpipe.settings.layers import load as load
from cellpipe.settings.layers import nested as nested
from cellpipe.settings.layers import of_related_flags as of_related_flags
from cellpipe.settings.layers import shareable as shareable
from cellpipe.settings.layers import validate as validate
from cellpipe.settings.schema import Backend as Backend
from cellpipe.settings.schema import ColumnSettings as ColumnSettings
from cellpipe.settings.schema import DnaSettings as DnaSettings
from cellpipe.settings.schema import GateSettings as GateSettings
from cellpipe.settings.schema import GenomeSettings as GenomeSettings
from cellpipe.settings.schema import InputSettings as InputSettings
from cellpipe.settings.schema import ObjectiveName as ObjectiveName
from cellpipe.settings.schema import RelatedSettings as RelatedSettings
from cellpipe.settings.schema import RetrainSettings as RetrainSettings
from cellpipe.settings.schema import ScanSettings as ScanSettings
from cellpipe.settings.schema import Settings as Settings
from cellpipe.settings.schema import SparkSettings as SparkSettings
from cellpipe.settings.schema import TreeSettings as TreeSettings
