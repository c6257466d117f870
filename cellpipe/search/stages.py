"""DNA search and genome search from start to end, on schedules that suit the table's size."""

import math
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

from cellpipe.fields.field import Field
from cellpipe.labels.objective import OBJECTIVES
from cellpipe.preparation.rows import Side
from cellpipe.records.genome import Genome
from cellpipe.records.learning_curve import Frame, LearningCurve
from cellpipe.search import evidence, survivors
from cellpipe.search.candidates import Candidates, scan
from cellpipe.search.dna import NEVER, DnaSearch
from cellpipe.search.genome import GenomeSearch
from cellpipe.search.network import SearchNetwork
from cellpipe.search.pairs import Genes, choose_backend
from cellpipe.settings import Settings
from cellpipe.training import loop
from cellpipe.training.batches import Batch, Shuffled, first_rows
from cellpipe.training.checkpoint import NO_CHECKPOINT, Checkpoint, Stateful
from cellpipe.training.devices import choose_device
from cellpipe.training.grda import Grda, c_for_penalty
from cellpipe.training.process_group import ALONE, ProcessGroup

CURVE_POINTS, FRAMES = 50, 20
# Main effects train alone first, for this share of DNA search's steps.
HEAD_START = 0.25
# Mutants need the rest of the search to prove themselves or die.
MUTATING_SHARE = 0.6
# A relevance survives when its gradient exceeds this many standard errors of sampling noise.
FIELD_Z, PAIR_Z = 1.0, 4.0


def search_dna(
    train: Side,
    valid: Side,
    fields: Sequence[Field],
    settings: Settings,
    checkpoint: Checkpoint = NO_CHECKPOINT,
    group: ProcessGroup = ALONE,
) -> tuple[dict[str, Tensor], LearningCurve]:
    """Returns the tensors that genome search starts from."""
    network, device = _network(fields, settings)
    search = DnaSearch(network, settings.dna, group)
    steps, size = loop.schedule(settings.dna, train.rows, settings.effort, group.size)
    state: dict[str, Tensor] = {}
    if settings.scan.enabled and settings.genome.enabled:
        candidates = scan(train, valid, fields, settings)
        group.adopt([candidates.stability, candidates.evidence])
        state = candidates.state_dict()
        search.favour(candidates.stability.to(device) > 0)
        # The validation rows are to measure the pairs' evidence, so they must not steer.
        train, valid = train.holding_out(10)
    training, validation = (
        Shuffled(side, size, settings.seed, device, group) for side in (train, valid)
    )
    numbers = range(1 - int(HEAD_START * steps), 1 + steps * settings.dna.enabled)
    curve = loop.run(_DnaStage(search, validation, steps), training, numbers, checkpoint, group)
    if not settings.dna.enabled:
        # Operations at random, among those that a pair may have.
        is_barred = search.fitness.data == NEVER
        search.fitness.data.uniform_()[is_barred] = NEVER
    state |= {f"network.{name}": tensor for name, tensor in network.state_dict().items()}
    state |= search.state_dict()
    return {name: tensor.detach().cpu() for name, tensor in state.items()}, curve


def search_genome(
    train: Side,
    valid: Side,
    fields: Sequence[Field],
    dna: Mapping[str, Tensor],
    settings: Settings,
    checkpoint: Checkpoint = NO_CHECKPOINT,
    group: ProcessGroup = ALONE,
) -> tuple[Genome, LearningCurve]:
    """Starts from DNA search's weights: with fresh ones, true pairs die before they learn."""
    network, device = _network(fields, settings)
    network.load_state_dict({name: dna[f"network.{name}"] for name in network.state_dict()})
    options = settings.genome
    steps, size = loop.schedule(options, train.rows, settings.effort, group.size)
    share, operation = dna["fitness"].to(device).softmax(dim=1).max(dim=1)
    names, start = [field.name for field in fields], dna["pair_weight"].to(device) * share
    if not options.enabled:
        genes = Genes(network.left, network.right, operation)
        return survivors.unpruned(genes, start, names, options.max_pairs), LearningCurve()

    variance = network.objective.variance(fields[0].class_rows)
    noise = math.sqrt(variance / min(train.rows, steps * size))
    gamma = options.gamma or 0.02 / variance

    def relevance(start: Tensor, z: float) -> Grda:
        c = (
            c_for_penalty(options.sparsity * z * noise, steps, gamma, options.mu)
            if options.c is None
            else options.c
        )
        return Grda(start, gamma, c, options.mu)

    alpha = relevance(dna["field_weight"].to(device), FIELD_Z)
    beta = relevance(start, PAIR_Z)
    search = GenomeSearch(network, operation, alpha, beta, options, group)
    if candidates := Candidates.of_state(dna):
        # A weak pair hovers near zero, where its embeddings learn nothing, so pruning it would be
        # a matter of luck. Only a sparsity above the usual one does so.
        search.favour(candidates.stability.to(device) > 0, 1 - 1 / max(options.sparsity, 1))
    training = Shuffled(train, size, settings.seed + 1, device, group)
    curve = loop.run(_GenomeStage(search, steps), training, range(1, steps + 1), checkpoint, group)
    held_out = first_rows(valid, device, evidence.ROWS)
    return survivors.of_search(search, held_out, names, candidates), curve


class _DnaStage:
    """The steps up to 0 are the main effects' head start."""

    title = "DNA search"

    def __init__(self, search: DnaSearch, validation: Shuffled, steps: int) -> None:
        self.search, self.validation, self.steps = search, validation, steps
        self.state: Mapping[str, Stateful] = {
            "network": search.network,
            "search": search,
            "optimizer": search.optimizer,
            "fitness_optimizer": search.fitness_optimizer,
            "validation": validation,
        }

    def step(self, number: int, batch: Batch) -> loop.Taken:
        if number <= 0:
            return loop.Taken(self.search.step_fields(batch), len(batch.labels))
        held_out, passes = next(self.validation), 4 if self.search.xi else 1
        rows_seen = passes * len(batch.labels) + len(held_out.labels)
        return loop.Taken(self.search.step(batch, held_out), rows_seen)

    def check(self, number: int, loss: Tensor, curve: LearningCurve) -> bool:
        if number > 0 and _is_plotted(number, self.steps):
            curve.record(number, loss=loss.item())
        if number > 0 and _is_framed(number, self.steps):
            search = self.search
            share, operation = search.fitness.softmax(dim=1).max(dim=1)
            curve.frames.append(
                _frame(number, search.field_weight, operation, search.pair_weight * share)
            )
        return False


class _GenomeStage:
    title = "genome search"

    def __init__(self, search: GenomeSearch, steps: int) -> None:
        self.search, self.steps = search, steps
        self.state: Mapping[str, Stateful] = {
            "network": search.network,
            "search": search,
            "optimizer": search.optimizer,
            "alpha": search.alpha,
            "beta": search.beta,
        }

    def step(self, number: int, batch: Batch) -> loop.Taken:
        return loop.Taken(self.search.step(batch), len(batch.labels))

    def check(self, number: int, loss: Tensor, curve: LearningCurve) -> bool:
        search, alpha, beta = self.search, self.search.alpha.value, self.search.beta.value
        if _is_plotted(number, self.steps):
            fields, pairs = int(alpha.count_nonzero()), int(beta.count_nonzero())
            curve.record(number, loss=loss.item(), fields=fields, pairs=pairs)
        if number % search.settings.mutate_every == 0 and number <= MUTATING_SHARE * self.steps:
            curve.record(number, mutations=int(search.mutate().sum()))
        if _is_framed(number, self.steps):
            curve.frames.append(_frame(number, alpha, search.genes.operation, beta))
        return False


def _is_plotted(step: int, steps: int) -> bool:
    return step % math.ceil(steps / CURVE_POINTS) == 0


def _is_framed(step: int, steps: int) -> bool:
    return step in (1, steps) or step % math.ceil(steps / FRAMES) == 0


def _frame(step: int, alpha: Tensor, operation: Tensor, beta: Tensor) -> Frame:
    fields, pairs = (x.detach().double().abs().round(decimals=4).tolist() for x in (alpha, beta))
    return Frame(step, fields, operation.tolist(), pairs)


def _network(fields: Sequence[Field], settings: Settings) -> tuple[SearchNetwork, torch.device]:
    torch.manual_seed(settings.seed)
    device = choose_device(settings.device)
    response = choose_backend(settings.backend, device, settings.embedding_size)
    network = SearchNetwork(
        fields, settings.embedding_size, response, OBJECTIVES[settings.objective]
    )
    return network.to(device), device
