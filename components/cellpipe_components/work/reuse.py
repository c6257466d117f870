"""What retraining takes from the champion in place of a search."""

from pydantic import BaseModel

from cellpipe.fields.transforms import Transform
from cellpipe.records.genome import Genome
from cellpipe.records.scorecard import Scorecard
from cellpipe.related.definitions import Relations
from cellpipe.values.schema import Notations


class Reuse(BaseModel):
    genome: Genome
    categorical: list[str]
    identity: list[str]
    """The columns that recognise a row."""
    is_split_by_fields: bool = False
    named: list[str] = []
    """The columns and patterns in the champion's settings. The table need not have them still."""
    notations: Notations = {}
    transforms: list[Transform] = []
    """Of those of the genome's inputs that are derived."""
    relations: Relations = Relations()
    card: Scorecard | None = None
    """An edited one, which is measured as it is, and not fitted."""

    @property
    def columns(self) -> list[str]:
        """Those of the main table from which the genome's inputs come, other than aggregates."""
        sources = {one.name: one.sources for one in self.transforms}
        sources |= dict.fromkeys(self.relations.names, ())
        return [*dict.fromkeys(c for name in self.genome.inputs for c in sources.get(name, [name]))]
