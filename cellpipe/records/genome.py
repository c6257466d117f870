"""What the search found: the surviving fields and pairs."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, field

from pydantic import TypeAdapter

from cellpipe import storage
from cellpipe.versions import Format

FORMAT = Format("genomes")

OPERATIONS = ("sum", "product", "product_ff", "concat_ff")
SUM, PRODUCT, PRODUCT_FF, CONCAT_FF = range(len(OPERATIONS))


@dataclass(frozen=True)
class MainEffect:
    name: str
    relevance: float


@dataclass(frozen=True)
class Interaction:
    left: str
    right: str
    operation: str
    relevance: float
    evidence: float | None = None
    """The rise in validation log loss without the pair."""
    evidence_error: float | None = None
    stability: float | None = None
    """The share of resamples of the training rows in which the scan chose the pair."""
    q_value: float | None = None
    """The lowest false discovery rate at which the validation rows confirm the pair."""
    left_stand_ins: list[str] = field(default_factory=list)
    """Near-copies of the left field, which could take its place."""
    right_stand_ins: list[str] = field(default_factory=list)

    @property
    def evidence_text(self) -> str:
        """With its 95% interval."""
        if self.evidence is None or self.evidence_error is None:
            return "–"
        return f"{self.evidence:.5f} ± {1.96 * self.evidence_error:.5f}"

    @property
    def stability_text(self) -> str:
        return "–" if self.stability is None else f"{self.stability:.0%}"


@dataclass(frozen=True)
class Genome:
    """Most relevant first."""

    fields: list[MainEffect]
    interactions: list[Interaction]

    @property
    def inputs(self) -> list[str]:
        """Every field that the model reads: one with no effect alone may still be in a pair."""
        paired = [name for pair in self.interactions for name in (pair.left, pair.right)]
        return list(dict.fromkeys([*(main.name for main in self.fields), *paired]))

    @property
    def searched(self) -> "Genome":
        """Without the inputs that have no relevance alone, which only trees or a pair read."""
        return Genome([main for main in self.fields if main.relevance], self.interactions)

    def within(self, names: Collection[str]) -> "Genome":
        """Without the other fields, and their pairs."""
        pairs = [pair for pair in self.interactions if pair.left in names and pair.right in names]
        return Genome([main for main in self.fields if main.name in names], pairs)

    def listing(self, names: Sequence[str]) -> "Genome":
        """With all of these among its fields."""
        known = {main.name for main in self.fields}
        others = [MainEffect(name, 0.0) for name in names if name not in known]
        return Genome(self.fields + others, self.interactions)

    def write(self, uri: str) -> None:
        storage.write_json(uri, asdict(self), FORMAT)

    @staticmethod
    def read(uri: str) -> "Genome":
        return TypeAdapter(Genome).validate_python(storage.read_json(uri, FORMAT))
