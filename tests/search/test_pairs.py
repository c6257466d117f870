"""Every back end against the reference."""

import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
import torch

from cellpipe.errors import CellpipeError
from cellpipe.nn.operations import Operations
from cellpipe.records.genome import CONCAT_FF, PRODUCT, PRODUCT_FF, SUM
from cellpipe.search.pairs import Genes, choose_backend, formulas, fused_if_sound, lean

COMPILE = Path(__file__).parents[1] / "support/compile_kernels.py"
CPU, GPU = torch.device("cpu"), torch.cuda.is_available()
ALL = (SUM, PRODUCT, PRODUCT_FF, CONCAT_FF)
needs_gpu = pytest.mark.skipif(not GPU, reason="PyTorch sees no GPU")
needs_triton = pytest.mark.skipif(not find_spec("triton"), reason="Triton is not installed")
# Triton picks its interpreter once, at import, and PyTorch may import it during any test.
if not GPU:
    os.environ["TRITON_INTERPRET"] = "1"


@pytest.fixture(
    params=[
        "numba-cpu",
        "torch-cpu",
        pytest.param("triton-cuda" if GPU else "triton-cpu", marks=needs_triton),
        pytest.param("torch-cuda", marks=needs_gpu),
    ]
)
def backend(request):
    name, device = request.param.split("-")
    return choose_backend(name, torch.device(device)), device


def problem(rows=37, fields=4, size=16, choices=ALL, mixed=False, device="cpu"):
    """The arguments of a response: each pair with every choice, or if `mixed` with one of them."""
    torch.manual_seed(0)
    left, right = torch.triu_indices(fields, fields, 1).repeat_interleave(len(choices), dim=1)
    operation = torch.tensor(choices).repeat(len(left) // len(choices))
    places = torch.randperm(len(left))[: len(left) // 4 if mixed else None]
    return {
        "embedded": torch.randn(rows, fields, size).to(device).requires_grad_(),
        "operations": Operations(size).to(device),
        "readout": torch.randn(len(ALL), size).to(device).requires_grad_(),
        "genes": Genes(*(part[places].to(device) for part in (left, right, operation))),
        "weight": torch.randn(len(places)).to(device).requires_grad_(),
    }


def outcome(response, given):
    """The response, then its gradient for each input that needs one."""
    inputs = [given["weight"], given["embedded"], given["readout"]]
    inputs = [x for x in (*inputs, *given["operations"].parameters()) if x.requires_grad]
    value = response(**given)
    loss = value @ torch.arange(len(value), device=value.device).cos()
    return [value.detach(), *torch.autograd.grad(loss, inputs, materialize_grads=True)]


def assert_close(results, wanted):
    for ours, theirs in zip(results, wanted, strict=True):
        torch.testing.assert_close(ours, theirs, rtol=0, atol=1e-4 * float(theirs.abs().max()))


@pytest.mark.parametrize(
    "shape",
    [
        *({"size": size} for size in (1, 5, 8, 16, 20, 40)),
        *({"rows": rows, "fields": 3} for rows in (5, 16, 64, 131)),
        {"fields": 2},
        {"fields": 18, "mixed": True, "rows": 17},
        *({"choices": (only,)} for only in ALL),
        {"choices": (SUM, PRODUCT, CONCAT_FF)},
    ],
    ids=str,
)
def test_values_and_gradients_match_the_reference(backend, shape):
    response, device = backend
    given = problem(**shape, device=device)
    if shape.get("size") == 1:  # standardising cancels a lone read-out, so its gradient is noise
        given["readout"].requires_grad_(False)
        given["operations"].product_ff.requires_grad_(False)
    assert_close(outcome(response, given), outcome(formulas.response, given))


def test_two_rows(backend):
    """Two standardised scores are ±1 whatever the network, so only the weights have a gradient."""
    response, device = backend
    given = problem(rows=2, device=device)
    results = outcome(response, given)
    assert_close(results[:2], outcome(formulas.response, given)[:2])
    assert all(part.isfinite().all() for part in results)


def test_one_field_has_no_pairs_and_responds_with_zeros(backend):
    response, device = backend
    value = response(**problem(fields=1, device=device))
    assert value.tolist() == [0] * 37


@pytest.mark.parametrize("zeros", [slice(None, None, 2), slice(None)], ids=["some", "all"])
def test_a_weight_of_zero_still_gets_its_gradient(backend, zeros):
    response, device = backend
    given = problem(device=device)
    given["weight"].data[zeros] = 0
    results = outcome(response, given)
    assert_close(results, outcome(formulas.response, given))
    assert results[1][zeros].all()


def test_a_frozen_network_gives_the_weights_gradient(backend):
    response, device = backend
    given = problem(device=device)
    for name in ("embedded", "operations", "readout"):
        given[name].requires_grad_(False)
    assert_close(outcome(response, given), outcome(formulas.response, given))


def test_constant_fields_give_finite_results(backend):
    response, device = backend
    given = problem(device=device)
    given["embedded"].data[:, :2] = given["embedded"].data[0, :2].clone()
    assert all(part.isfinite().all() for part in outcome(response, given))


def test_a_gene_beyond_the_last_field_is_refused(backend):
    response, device = backend
    given = problem(device=device)
    with pytest.raises(IndexError, match="field 3"):
        response(**given | {"embedded": given["embedded"][:, :3]})


def test_numba_keeps_its_precision_when_the_mean_dwarfs_the_spread():
    given = problem(rows=2000, choices=(SUM, PRODUCT))
    given["embedded"].data += 50
    results = outcome(choose_backend("numba", CPU), given)
    assert_close(results[:2], outcome(formulas.response, given)[:2])


def test_torch_gives_the_same_in_several_chunks(monkeypatch):
    monkeypatch.setattr(lean, "CPU_CHUNK", 3000)
    given = problem()
    assert_close(outcome(lean.response, given), outcome(formulas.response, given))


def test_numba_gives_the_same_bits_on_any_number_of_threads():
    given, before, results = problem(rows=500, fields=12), torch.get_num_threads(), []
    try:
        for threads in (1, 2):
            torch.set_num_threads(threads)
            results.append(outcome(choose_backend("numba", CPU), given))
            assert torch.get_num_threads() == threads
    finally:
        torch.set_num_threads(before)
    assert all(map(torch.equal, *results))


def test_defaults():
    assert choose_backend("auto", CPU) is choose_backend("numba", CPU)


@needs_triton
@pytest.mark.parametrize("trouble", ["", "relative error", "no compiler"])
def test_auto_takes_triton_only_if_it_passes_its_check(trouble, monkeypatch, caplog):
    from cellpipe.search.pairs import gpu

    fused = gpu.response

    def faulty(embedded, *rest):
        if trouble == "no compiler":
            raise RuntimeError(trouble)
        # The right value, with a wrong gradient.
        return fused(2 * embedded - embedded.detach(), *rest)

    if trouble:
        monkeypatch.setattr(gpu, "response", faulty)
    random = torch.get_rng_state()
    response = fused_if_sound(torch.device("cuda" if GPU else "cpu"), 8)
    assert response is (lean.response if trouble else fused)
    assert trouble in caplog.text
    assert torch.equal(torch.get_rng_state(), random)


@needs_gpu
@needs_triton
def test_auto_takes_triton_on_this_gpu():
    assert choose_backend("auto", cuda := torch.device("cuda")) is choose_backend("triton", cuda)


@pytest.mark.parametrize(("name", "device"), [("numba", "cuda"), ("triton", "cpu")])
def test_a_back_end_that_cannot_run_is_refused(name, device, monkeypatch):
    monkeypatch.delenv("TRITON_INTERPRET", raising=False)
    with pytest.raises(CellpipeError, match="backend=auto"):
        choose_backend(name, torch.device(device))


def test_missing_triton_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "triton", None)
    with pytest.raises(CellpipeError, match="pip install triton"):
        choose_backend("triton", torch.device("cuda"))


@needs_triton
def test_triton_kernels_compile_for_a100_and_h100():
    settings = os.environ | {"TRITON_INTERPRET": "0"}
    done = subprocess.run([sys.executable, COMPILE], env=settings, capture_output=True, text=True)
    assert sorted(done.stdout.split()) == ["80"] * 4 + ["90"] * 4, done.stderr
