"""DNA search and genome search from start to end, on schedules that suit the table's size."""

import math
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

from cellpipe import losses
from cellpipe.batches import Shuffled, Split, choose_device, first_rows
from cellpipe.checkpoint import NO_CHECKPOINT, Checkpoint
from cellpipe.data.fields import Field
from cellpipe.genome import Genome
from cellpipe.history import Frame, History
from cellpipe.search import survivors
from cellpipe.search.dna import DnaSearch
from cellpipe.search.genome import GenomeSearch
from cellpipe.search.grda import Grda, c_for_penalty
from cellpipe.search.network import SearchNetwork
from cellpipe.search.pairs import Genes, choose_backend
from cellpipe.settings import DnaSettings, GenomeSettings, Settings

CURVE_POINTS, FRAMES = 50, 20
EVIDENCE_ROWS = 50_000
# Main effects train alone first, for this share of DNA search's steps.
HEAD_START = 0.25
# Mutants need the rest of the search to prove themselves or die.
MUTATING_SHARE = 0.6
# A relevance survives when its gradient exceeds this many standard errors of sampling noise.
FIELD_Z, PAIR_Z = 1.0, 4.0


def schedule(stage: DnaSettings | GenomeSettings, rows: int, effort: float) -> tuple[int, int]:
    """(steps, batch): small tables get a floor of steps, and huge ones less than a full pass."""
    batch = min(stage.batch or min(max(rows // 100, 256), 2000), rows)
    return stage.steps or math.ceil(effort * min(max(rows // batch, 400), 4000)), batch


def search_dna(
    train: Split,
    valid: Split,
    fields: Sequence[Field],
    settings: Settings,
    checkpoint: Checkpoint = NO_CHECKPOINT,
) -> tuple[dict[str, Tensor], History]:
    """Returns the tensors that genome search starts from."""
    network, device = _network(fields, settings)
    search, history = DnaSearch(network, settings.dna), History()
    steps, size = schedule(settings.dna, train.rows, settings.effort)
    training = Shuffled(train, size, settings.seed, device)
    validation = Shuffled(valid, size, settings.seed, device)
    training_passes = 4 if settings.dna.xi else 1
    for step in checkpoint.steps(
        range(1 - int(HEAD_START * steps), 1 + steps * settings.dna.enabled),
        "DNA search",
        network=network,
        search=search,
        optimizer=search.optimizer,
        fitness_optimizer=search.fitness_optimizer,
        training=training,
        validation=validation,
        history=history,
    ):
        batch = next(training)
        if step <= 0:
            search.step_fields(batch)
            history.rows_seen += len(batch.labels)
            continue
        held_out = next(validation)
        loss = search.step(batch, held_out)
        history.rows_seen += training_passes * len(batch.labels) + len(held_out.labels)
        if step % math.ceil(steps / CURVE_POINTS) == 0:
            history.record(step, loss=loss.item())
        if _is_framed(step, steps):
            share, operation = search.fitness.softmax(dim=1).max(dim=1)
            history.frames.append(
                _frame(step, search.field_weight, operation, search.pair_weight * share)
            )
    if not settings.dna.enabled:
        search.fitness.data.uniform_()  # Operations at random.
    state = {f"network.{name}": tensor for name, tensor in network.state_dict().items()}
    state |= search.state_dict()
    return {name: tensor.detach().cpu() for name, tensor in state.items()}, history


def search_genome(
    train: Split,
    valid: Split,
    fields: Sequence[Field],
    dna: Mapping[str, Tensor],
    settings: Settings,
    checkpoint: Checkpoint = NO_CHECKPOINT,
) -> tuple[Genome, History]:
    """Starts from DNA search's weights: with fresh ones, true pairs die before they learn."""
    network, device = _network(fields, settings)
    network.load_state_dict({name: dna[f"network.{name}"] for name in network.state_dict()})
    own, history = settings.genome, History()
    steps, size = schedule(own, train.rows, settings.effort)
    share, operation = dna["fitness"].to(device).softmax(dim=1).max(dim=1)
    names, start = [field.name for field in fields], dna["pair_weight"].to(device) * share
    if not own.enabled:
        genes = Genes(network.left, network.right, operation)
        return survivors.unpruned(genes, start, names, own.max_pairs), history

    variance = losses.label_variance(fields[0], settings.objective)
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
    beta = relevance(start, PAIR_Z)
    search = GenomeSearch(network, operation, alpha, beta, own)
    training = Shuffled(train, size, settings.seed + 1, device)
    for step in checkpoint.steps(
        range(1, steps + 1),
        "genome search",
        network=network,
        search=search,
        optimizer=search.optimizer,
        alpha=alpha,
        beta=beta,
        training=training,
        history=history,
    ):
        batch = next(training)
        loss = search.step(batch)
        history.rows_seen += len(batch.labels)
        if step % math.ceil(steps / CURVE_POINTS) == 0:
            alive = int(alpha.value.count_nonzero()), int(beta.value.count_nonzero())
            history.record(step, loss=loss.item(), fields=alive[0], pairs=alive[1])
        if step % own.mutate_every == 0 and step <= MUTATING_SHARE * steps:
            history.record(step, mutations=int(search.mutate().sum()))
        if _is_framed(step, steps):
            history.frames.append(_frame(step, alpha.value, search.genes.operation, beta.value))
    return survivors.of_search(search, first_rows(valid, device, EVIDENCE_ROWS), names), history


def _is_framed(step: int, steps: int) -> bool:
    return step in (1, steps) or step % math.ceil(steps / FRAMES) == 0


def _frame(step: int, alpha: Tensor, operation: Tensor, beta: Tensor) -> Frame:
    fields, pairs = (x.detach().double().abs().round(decimals=4).tolist() for x in (alpha, beta))
    return Frame(step, fields, operation.tolist(), pairs)


def _network(fields: Sequence[Field], settings: Settings) -> tuple[SearchNetwork, torch.device]:
    torch.manual_seed(settings.seed)
    device = choose_device(settings.device)
    response = choose_backend(settings.backend, device)
    network = SearchNetwork(fields, settings.embedding_size, response, settings.objective)
    return network.to(device), device
