"""How a challenger's pairs differ from the champion's."""

from dataclasses import dataclass, field

from cellpipe.errors import listing
from cellpipe.records.genome import Genome, Interaction


@dataclass(frozen=True)
class Change:
    left: str
    right: str
    was: str | None
    """The champion's operation."""
    now: str | None


@dataclass(frozen=True)
class PairChanges:
    gained: list[Change] = field(default_factory=list)
    lost: list[Change] = field(default_factory=list)
    changed: list[Change] = field(default_factory=list)
    """In their operation."""

    @staticmethod
    def between(champion: Genome, challenger: Genome) -> "PairChanges":
        """A pair is the same one when a near-copy has taken a field's place."""
        changes, unmatched = PairChanges(), list(champion.interactions)
        for pair in challenger.interactions:
            same = [old for old in unmatched if _covers(old, pair) or _covers(pair, old)]
            if not same:
                changes.gained.append(Change(pair.left, pair.right, None, pair.operation))
                continue
            old = max(same, key=lambda old: len({old.left, old.right} & {pair.left, pair.right}))
            unmatched.remove(old)
            if old.operation != pair.operation:
                changes.changed.append(Change(pair.left, pair.right, old.operation, pair.operation))
        changes.lost.extend(Change(old.left, old.right, old.operation, None) for old in unmatched)
        return changes

    def sentences(self) -> list[str]:
        kinds = {"gained": self.gained, "lost": self.lost, "with a new operation": self.changed}
        return [
            f"Pairs {kind}: {listing(f'{one.left} × {one.right}' for one in changes)}."
            for kind, changes in kinds.items()
            if changes
        ]


def _covers(pair: Interaction, other: Interaction) -> bool:
    left, right = {pair.left, *pair.left_stand_ins}, {pair.right, *pair.right_stand_ins}
    return any(
        a in left and b in right for a, b in [(other.left, other.right), (other.right, other.left)]
    )
