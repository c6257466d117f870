"""What retraining takes from the champion in place of a search."""

from pydantic import BaseModel

from cellpipe.fields.transforms import Transform
from cellpipe.records.genome import Genome
from cellpipe.values.schema import Notations


class Reuse(BaseModel):
    genome: Genome
    categorical: list[str]
    identity: list[str]
    """The columns that recognise a row."""
    named: list[str] = []
    """The columns and patterns in the champion's settings. The table need not have them still."""
    notations: Notations = {}
    transforms: list[Transform] = []
    """Of those of the genome's inputs that are derived."""

    @property
    def columns(self) -> list[str]:
        """Those from which the genome's inputs come."""
        sources = {one.name: one.sources for one in self.transforms}
        return [*dict.fromkeys(c for name in self.genome.inputs for c in sources.get(name, [name]))]
