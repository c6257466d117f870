"""The look-up, the updates of a large table, and both inside whole search steps."""

import numpy as np
import pytest
import torch

from cellpipe.fields.field import Field
from cellpipe.nn import embedding
from cellpipe.nn.embedding import FieldEmbedding
from cellpipe.search.dna import DnaSearch
from cellpipe.search.genome import GenomeSearch
from cellpipe.search.network import SearchNetwork
from cellpipe.search.pairs import choose_backend
from cellpipe.settings import DnaSettings, GenomeSettings
from cellpipe.training.batches import Batch
from cellpipe.training.grda import Grda
from cellpipe.training.optimizer import adam

MIXED = [("category", 90), ("number", 7), ("id", 4), ("number", 12)]
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="PyTorch sees no GPU")
# float32 on a CPU takes the numba kernels; anything else takes the PyTorch form.
forms = pytest.mark.parametrize(
    "form", [torch.float32, torch.float64, pytest.param("cuda", marks=needs_gpu)], ids=str
)


@pytest.fixture(params=["dense", "sparse"])
def layout(request, monkeypatch):
    if request.param == "sparse":
        monkeypatch.setattr(embedding, "DENSE_ROWS", 0)


def fields(kinds=MIXED):
    return [
        Field(f"f{index}", kind, [0.0] * (n - 2), [0] * (n - 2), np.ones((n, 2), np.int64))
        for index, (kind, n) in enumerate(kinds)
    ]


def batch(seed, kinds=MIXED, device="cpu"):
    random = np.random.default_rng(seed)
    codes = random.integers([n for _, n in kinds], size=(50, len(kinds)), dtype=np.int32)
    labels = torch.tensor(codes[:, 0] % 2, dtype=torch.float32, device=device)
    return Batch(torch.tensor(codes, device=device), labels)


def network(backend="auto", device="cpu"):
    torch.manual_seed(0)
    return SearchNetwork(fields(), 8, choose_backend(backend, torch.device(device))).to(device)


def genome_search(network):
    alpha, beta = (Grda(network.bias.new_full((n,), 0.1), 0.1, 0.1, 0.8) for n in (4, 6))
    operation = torch.arange(6, device=network.bias.device) % 4
    return GenomeSearch(network, operation, alpha, beta, GenomeSettings(mutate_below=0.1))


@forms
@pytest.mark.parametrize("kinds", [MIXED, MIXED[::2], MIXED[1::2]], ids=["both", "ids", "numbers"])
def test_look_up_matches_the_folded_table(layout, form, kinds):
    module = FieldEmbedding(fields(kinds), 5).to(form)
    codes = batch(0, kinds, module.offsets.device).codes
    vectors, wanted = module(codes), module.table()[codes + module.offsets]
    assert torch.equal(vectors, wanted)
    slope, weights = torch.randn_like(vectors), list(module.parameters())
    ours, theirs = (torch.autograd.grad(value, weights, slope) for value in (vectors, wanted))
    assert ours[1].is_sparse == module.sparse
    torch.testing.assert_close([part.to_dense() for part in ours], theirs, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("code", [-1, 7])
def test_a_code_outside_its_field_is_refused(code):
    codes = batch(0).codes
    codes[3, 1] = code
    with pytest.raises(IndexError, match="Field 1"):
        FieldEmbedding(fields(), 4)(codes)


def test_the_wrong_number_of_fields_is_refused():
    with pytest.raises(ValueError, match="rows, 4"):
        FieldEmbedding(fields(), 4)(batch(0).codes[:, :3])


@forms
@pytest.mark.parametrize("size", [5, 16])
def test_lazy_adam_is_adam_on_touched_rows_and_leaves_the_rest(form, size):
    torch.manual_seed(0)
    start = torch.randn(10, size).to(form)
    lazy, dense = start.clone().requires_grad_(), start.clone().requires_grad_()
    optimizers = adam([lazy], [], 0.1, 0.3), torch.optim.Adam([dense], 0.1, weight_decay=0.3)
    rows = torch.tensor([7, 2, 7, 0, 9, 2, 7], device=start.device)
    for step in range(5):
        slope = torch.randn(len(rows), size).to(form)
        for table, optimizer in zip((lazy, dense), optimizers, strict=True):
            optimizer.param_groups[0]["lr"] = 0.1 / (1 + step)
            optimizer.zero_grad()
            torch.nn.functional.embedding(rows, table, sparse=table is lazy).backward(slope)
            optimizer.step()
    torch.testing.assert_close(lazy[rows], dense[rows])
    assert torch.equal(lazy[[1, 3, 4, 5, 6, 8]], start[[1, 3, 4, 5, 6, 8]])


def test_second_order_gradient_is_the_same_for_a_sparse_table(monkeypatch):
    search = DnaSearch(network(), DnaSettings(xi=0.5))
    before = [weight.detach().clone() for weight in search.weights]
    dense = search.fitness_gradient(batch(0), batch(1))
    monkeypatch.setattr(embedding, "DENSE_ROWS", 0)
    sparse = search.fitness_gradient(batch(0), batch(1))
    assert (sparse - dense).norm() < 1e-3 * dense.norm()
    assert all(map(torch.equal, before, search.weights))


def test_one_seed_gives_the_same_bits(layout):
    def run():
        shared = network()
        dna = DnaSearch(shared, DnaSettings(xi=0.01))
        for step in range(3):
            dna.step(batch(step), batch(100 + step))
        genome = genome_search(shared)
        for step in range(5):
            genome.step(batch(step))
            genome.mutate()
        return [dna.fitness, genome.genes.operation, genome.beta.value, *shared.parameters()]

    first = run()
    assert all(map(torch.equal, first, run()))
    assert all(part.is_contiguous() and part.isfinite().all() for part in first)


@needs_gpu
def test_a_gpu_step_never_waits_for_the_host(layout):
    rows = batch(0, device="cuda")
    dna = DnaSearch(network(device="cuda"), DnaSettings())
    genome = genome_search(dna.network)
    try:
        for mode in ("default", "error"):  # the first steps make the plans, which does wait
            torch.cuda.set_sync_debug_mode(mode)
            losses = torch.stack([dna.step(rows, rows), genome.step(rows)])
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert losses.isfinite().all()


@pytest.mark.parametrize("dense_rows", [0, 1000])
def test_the_fast_look_up_pools_and_learns_as_the_plain_one(visits, monkeypatch, dense_rows):
    monkeypatch.setattr(embedding, "DENSE_ROWS", dense_rows)
    fields = visits.table.fields
    codes = torch.from_numpy(visits.table.side("train", fields).read(0)[0][:64].copy())
    module, slope, results = (
        embedding.FieldEmbedding(fields, 4),
        torch.randn(64, len(fields), 4),
        [],
    )
    for kind in (torch.float32, torch.float64):
        vectors = module.to(kind)(codes)
        slopes = torch.autograd.grad(vectors, list(module.parameters()), slope.to(kind))
        results.append([x.to_dense().float() for x in (vectors, *slopes)])
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-4)
