"""Mutation and Eq. 5, each against figures worked out another way."""

import numpy as np
import pytest
import torch
from torch.func import functional_call
from torch.nn import functional

from cellpipe.fields.field import Field
from cellpipe.search.dna import DnaSearch
from cellpipe.search.genome import GenomeSearch
from cellpipe.search.network import SearchNetwork
from cellpipe.search.pairs import formulas
from cellpipe.settings import DnaSettings, GenomeSettings
from cellpipe.training.batches import Batch
from cellpipe.training.grda import Grda


def network(fields):
    torch.manual_seed(0)
    counts = np.ones((6, 2), np.int64)
    described = [Field(f"f{at}", "category", [], list("abcd"), counts) for at in range(fields)]
    return SearchNetwork(described, 4, formulas.response)


@pytest.fixture
def mutated():
    """4950 pairs, of which every second is weak, after one round of mutation."""
    wide = network(100)
    pairs = len(wide.left)
    beta = Grda(torch.tensor([0.05, -0.5]).repeat(pairs // 2), 0.01, 1e-3, 0.8)
    beta.steps = 1000
    before = torch.arange(pairs) // 2 % 4
    options = GenomeSettings(mutate_below=0.1, mutate_chance=0.2)
    search = GenomeSearch(wide, before, Grda(torch.ones(100), 0.01, 0, 0.8), beta, options)
    return search, before, search.mutate()


def test_a_fifth_of_the_weak_pairs_take_another_operation(mutated):
    search, before, mutants = mutated
    shift = (search.genes.operation - before) % 4
    assert torch.equal(shift != 0, mutants)
    assert not mutants[1::2].any()
    # Binomial: 2475 × 1/5 = 495 ± 20 mutants, and 165 ± 12 for each other operation.
    assert int(mutants.sum()) == pytest.approx(495, abs=60)
    assert shift.bincount()[1:].tolist() == pytest.approx([165] * 3, abs=40)


def test_a_mutants_fresh_relevance_outlives_the_next_step(mutated):
    search, _, mutants = mutated
    search.beta.step()
    assert search.beta.value[mutants].abs().tolist() == pytest.approx(
        [0.1] * int(mutants.sum()), abs=1e-4
    )


@pytest.mark.parametrize("xi", [0, 0.5])
def test_the_fitness_gradient_is_that_of_the_unrolled_step(xi):
    """Autograd through the virtual step is exact, where the search uses a finite difference."""
    search = DnaSearch(network(3).double(), DnaSettings(xi=xi))
    search.fitness.data.normal_()
    search.pair_weight.data.normal_()
    train, valid = (
        Batch(torch.randint(6, (64, 3), dtype=torch.int32), torch.randint(2, (64,)).double())
        for _ in range(2)
    )

    def loss(batch, alpha, w, *inner):
        mixed = (w[:, None] * search.fitness.softmax(1)).flatten()
        named = dict(zip(dict(search.network.named_parameters()), inner, strict=True))
        logits = functional_call(search.network, named, (batch.codes, alpha, search.genes, mixed))
        return functional.binary_cross_entropy_with_logits(logits, batch.labels)

    weights = [search.field_weight, search.pair_weight, *search.network.parameters()]
    before = [weight.detach().clone() for weight in weights]
    slopes = torch.autograd.grad(loss(train, *weights), weights, create_graph=True)
    stepped = [weight - xi * slope for weight, slope in zip(weights, slopes, strict=True)]
    (exact,) = torch.autograd.grad(loss(valid, *stepped), search.fitness)

    torch.testing.assert_close(search.fitness_gradient(train, valid), exact, rtol=1e-5, atol=1e-8)
    assert all(map(torch.equal, weights, before))
