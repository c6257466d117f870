"""What screening and the searches have left for the later steps. This needs no torch."""

from cellpipe.fields import views, vocabularies
from cellpipe.preparation.encoded import EncodedTable
from cellpipe.records.genome import Genome, MainEffect
from cellpipe_components.work import Work


def screened(work: Work) -> list[str]:
    reuse = work.request.reuse
    return reuse.genome.inputs if reuse else work.manifest("screen")["fields"]


def network_genome(work: Work, table: EncodedTable) -> Genome:
    """The genome of a model without a search lists the fields that it reads, all equal."""
    spec = work.settings.spec
    if not spec.searches:
        fields = views.inputs(work.settings, table.named(screened(work)))
        return Genome([MainEffect(field.name, 1.0) for field in fields], [])
    if reuse := work.request.reuse:
        # A champion of trees alone has searched for nothing, so all its fields count the same.
        equal = Genome([MainEffect(name, 1.0) for name in reuse.genome.inputs], [])
        return reuse.genome.searched if reuse.genome.searched.inputs else equal
    genome = Genome.read(f"{work.finished('genome')}/genome.json")
    if not spec.has_trees:
        return genome
    # An id's embeddings can fit any labels, so the search may give a noise id some relevance.
    spared = work.settings.forced | set(Genome([], genome.interactions).inputs)
    noise = {f.name for f in table.named(genome.inputs) if vocabularies.is_noise(f)} - spared
    cleared = Genome(
        [main for main in genome.fields if main.name not in noise], genome.interactions
    )
    return cleared if cleared.inputs else genome
