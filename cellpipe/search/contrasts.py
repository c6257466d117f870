"""With many classes, screening and the searches run for each class against the rest.

This joins what they find. A label with one margin has one contrast, which stays as it is.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest

from cellpipe.data.objective import Objective
from cellpipe.records.genome import Genome, Interaction, MainEffect
from cellpipe.records.history import History
from cellpipe.settings import Settings

# More classes than this share their effort.
_FULL_EFFORT_CLASSES = 4


def settings_for(settings: Settings, objective: Objective) -> Settings:
    if objective.width == 1:
        return settings
    effort = settings.effort * min(_FULL_EFFORT_CLASSES / objective.width, 1)
    return settings.model_copy(update={"objective": "binary", "effort": max(effort, 0.1)})


def in_turn(ranked: Sequence[list[str]]) -> list[str]:
    """Each contrast's next best field in turn, until the places are filled."""
    names = list(dict.fromkeys(name for place in zip_longest(*ranked) for name in place if name))
    return names[: max(map(len, ranked))]


def one_genome(genomes: Sequence[Genome], settings: Settings) -> Genome:
    """Each field and pair as the contrast has it to which it is most relevant."""
    if len(genomes) == 1:
        return genomes[0]
    mains: dict[str, MainEffect] = {}
    pairs: dict[tuple[str, str], Interaction] = {}
    for main in sorted((m for one in genomes for m in one.fields), key=lambda m: -m.relevance):
        mains.setdefault(main.name, main)
    for pair in sorted(
        (p for one in genomes for p in one.interactions), key=lambda p: -p.relevance
    ):
        pairs.setdefault((pair.left, pair.right), pair)
    return Genome([*mains.values()], [*pairs.values()][: settings.genome.max_pairs])


def one_history(histories: Sequence[History]) -> History:
    """The curves and frames are the first contrast's."""
    return replace(histories[0], rows_seen=sum(one.rows_seen for one in histories))
