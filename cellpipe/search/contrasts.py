"""With many classes, screening and the searches run for each class against the rest.

This joins what they find. A label with one margin has one contrast, which stays as it is.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest

import numpy as np

from cellpipe.labels.objective import BINARY, Objective
from cellpipe.preparation.encoded import EncodedTable
from cellpipe.records.genome import Genome, Interaction, MainEffect
from cellpipe.records.learning_curve import LearningCurve
from cellpipe.scan.additive import Additive
from cellpipe.scan.levels import ROWS, Sample
from cellpipe.settings import Settings

# More classes than this share their effort.
_FULL_EFFORT_CLASSES = 4
# Chance gives a pair a support of up to about 1.
_CLEAR_SUPPORT = 2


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


def less_mirages(genome: Genome, table: EncodedTable) -> Genome:
    """Without the scan's pairs that show only against a mixture of classes.

    Two fields that each raise another class seem to interact against the rest. Between two
    classes they do not, so a pair must have clear support between the largest class and another.
    """
    doubted = {(one.left, one.right): one for one in genome.interactions if one.stability}
    if table.objective.width == 1 or not doubted:
        return genome
    plain = [field for field in table.named(genome.inputs) if not field.length]
    place = {field.name: at for at, field in enumerate(plain)}
    codes, labels, *_ = table.drawn("train", plain).first(ROWS)
    classes, sizes = np.unique(labels, return_counts=True)
    largest = classes[sizes.argmax()]
    for other in classes[classes != largest]:
        rows = np.isin(labels, [largest, other])
        model = Additive(Sample.fitted(plain, codes[rows], labels[rows] == other), BINARY)
        for left, right in list(doubted):
            if model.support((place[left], place[right])) > _CLEAR_SUPPORT:
                del doubted[left, right]
    mains = {main.name: main for main in genome.fields}
    for names, pair in doubted.items():
        mains |= {name: MainEffect(name, pair.relevance) for name in names if name not in mains}
    pairs = [pair for pair in genome.interactions if (pair.left, pair.right) not in doubted]
    return Genome(sorted(mains.values(), key=lambda main: -main.relevance), pairs)


def one_curve(curves: Sequence[LearningCurve]) -> LearningCurve:
    """The curves and frames are the first contrast's."""
    return replace(curves[0], rows_seen=sum(one.rows_seen for one in curves))
