"""DNA search and genome search from start to end, on schedules that suit the table's size."""

import math
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

from cellpipe.batches import Split, choose_device, shuffled
from cellpipe.data.fields import Field
from cellpipe.genome import Genome, Interaction, MainEffect
from cellpipe.history import History
from cellpipe.progress import track
from cellpipe.search.dna import DnaSearch
from cellpipe.search.genome import GenomeSearch
from cellpipe.search.grda import Grda, c_for_penalty
from cellpipe.search.network import SearchNetwork
from cellpipe.search.operations import OPERATIONS
from cellpipe.search.pairs import choose_backend
from cellpipe.settings import DnaSettings, GenomeSettings, Settings

CURVE_POINTS = 50
# Mutants need the rest of the search to prove themselves or die.
MUTATING_SHARE = 0.6
# A relevance survives when its gradient exceeds this many standard errors of sampling noise.
FIELD_Z, PAIR_Z = 1.0, 4.0


def schedule(stage: DnaSettings | GenomeSettings, rows: int) -> tuple[int, int]:
    """(steps, batch): small tables get a floor of steps, and huge ones less than a full pass."""
    batch = min(stage.batch or min(max(rows // 100, 256), 2000), rows)
    return stage.steps or min(max(rows // batch, 400), 4000), batch


def search_dna(
    train: Split, valid: Split, fields: Sequence[Field], settings: Settings
) -> tuple[dict[str, Tensor], History]:
    """Returns the tensors that genome search starts from."""
    network, device = _network(fields, settings)
    search, history = DnaSearch(network, settings.dna), History()
    steps, size = schedule(settings.dna, train.rows)
    training = shuffled(train, size, settings.seed, device)
    validation = shuffled(valid, size, settings.seed, device)
    training_passes = 4 if settings.dna.xi else 1
    for step in track(range(1, steps + 1), "DNA search", steps):
        batch, held_out = next(training), next(validation)
        loss = search.step(batch, held_out)
        history.rows_seen += training_passes * len(batch.labels) + len(held_out.labels)
        if step % math.ceil(steps / CURVE_POINTS) == 0:
            history.record(step, loss=loss.item())
    state = {f"network.{name}": tensor for name, tensor in network.state_dict().items()}
    state |= {
        "fitness": search.fitness,
        "field_weight": search.field_weight,
        "pair_weight": search.pair_weight,
    }
    return {name: tensor.detach().cpu() for name, tensor in state.items()}, history


def search_genome(
    train: Split, fields: Sequence[Field], dna: Mapping[str, Tensor], settings: Settings
) -> tuple[Genome, History]:
    """Starts from DNA search's weights: with fresh ones, true pairs die before they learn."""
    network, device = _network(fields, settings)
    network.load_state_dict({name: dna[f"network.{name}"] for name in network.state_dict()})
    own, history = settings.genome, History()
    steps, size = schedule(own, train.rows)
    share, operation = dna["fitness"].to(device).softmax(dim=1).max(dim=1)

    variance = label_variance(fields[0])
    noise = math.sqrt(variance / min(train.rows, steps * size))
    gamma = own.gamma or 0.02 / variance

    def relevance(start: Tensor, z: float) -> Grda:
        c = (
            c_for_penalty(own.sparsity * z * noise, steps, gamma, own.mu)
            if own.c is None
            else own.c
        )
        return Grda(start, gamma, c, own.mu)

    alpha = relevance(dna["field_weight"].to(device), FIELD_Z)
    beta = relevance(dna["pair_weight"].to(device) * share, PAIR_Z)
    search = GenomeSearch(network, operation, alpha, beta, own)
    training = shuffled(train, size, settings.seed + 1, device)
    for step in track(range(1, steps + 1), "genome search", steps):
        batch = next(training)
        loss = search.step(batch)
        history.rows_seen += len(batch.labels)
        if step % math.ceil(steps / CURVE_POINTS) == 0:
            alive = int(alpha.value.count_nonzero()), int(beta.value.count_nonzero())
            history.record(step, loss=loss.item(), fields=alive[0], pairs=alive[1])
        if step % own.mutate_every == 0 and step <= MUTATING_SHARE * steps:
            history.record(step, mutations=int(search.mutate().sum()))
    return _survivors(search, [field.name for field in fields], own.max_pairs), history


def label_variance(field: Field) -> float:
    rate = float(field.counts[:, 1].sum() / field.counts.sum())
    return rate * (1 - rate)


def _network(fields: Sequence[Field], settings: Settings) -> tuple[SearchNetwork, torch.device]:
    torch.manual_seed(settings.seed)
    device = choose_device(settings.device)
    response = choose_backend(settings.backend, device)
    return SearchNetwork(fields, settings.embedding_size, response).to(device), device


def _survivors(search: GenomeSearch, names: list[str], max_pairs: int | None) -> Genome:
    # A score's sign is arbitrary, so relevance is the size alone.
    alpha, beta = search.alpha.value.abs().tolist(), search.beta.value.abs().tolist()
    genes = search.genes
    mains = [MainEffect(name, value) for name, value in zip(names, alpha, strict=True) if value]
    pairs = [
        Interaction(names[left], names[right], OPERATIONS[operation], value)
        for left, right, operation, value in zip(
            genes.left.tolist(), genes.right.tolist(), genes.operation.tolist(), beta, strict=True
        )
        if value
    ]
    pairs = sorted(pairs, key=lambda pair: -pair.relevance)[:max_pairs]
    if not mains and not pairs:
        # A model needs an input, so the field that came closest stays.
        value, best = search.alpha.accumulator.abs().max(dim=0)
        mains = [MainEffect(names[int(best)], value.item())]
    return Genome(sorted(mains, key=lambda main: -main.relevance), pairs)
