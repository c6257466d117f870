"""Check and time both searches against the reference: python benchmarks/search_speed.py

It uses the GPU when there is one. Rivals take turns within one run, so that a change in the
machine's load falls on both sides of a ratio.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from importlib.util import find_spec
from itertools import accumulate

import numpy as np
import torch
from torch.profiler import ProfilerActivity, profile

from cellpipe.fields.field import Field
from cellpipe.preparation.rows import Rows, Side
from cellpipe.records.genome import OPERATIONS
from cellpipe.search.dna import DnaSearch
from cellpipe.search.genome import GenomeSearch
from cellpipe.search.network import SearchNetwork
from cellpipe.search.pairs import choose_backend
from cellpipe.settings import DnaSettings, GenomeSettings
from cellpipe.training.batches import Shuffled
from cellpipe.training.devices import choose_device
from cellpipe.training.grda import Grda
from markdown_tables import line, table

NUMBERS, CATEGORICALS, SIZE, BATCH = 13, 26, 16, 2000
FIELDS = NUMBERS + CATEGORICALS
PAIRS = FIELDS * (FIELDS - 1) // 2
SMALL, LARGE = 50_000, 5_000_000
SQUARE = 2048
STAGES = ("DNA", "genome")

# Multiply-adds a row in the matrix products that no method avoids: one for each `product_ff`
# gene and two a field. DNA search has two forward passes, and a backward pass counts twice.
FLOPS = {
    "DNA": 2 * BATCH * SIZE**2 * (PAIRS + 2 * FIELDS) * 4,
    "genome": 2 * BATCH * SIZE**2 * (PAIRS / 4 + 2 * FIELDS) * 3,
}

Step = Callable[[], object]


def build(stage, backend, device, categories=SMALL):
    """A search on a Criteo-shaped table, and its batches. Uniform codes defeat the caches most."""
    sizes = [34] * NUMBERS + [categories // CATEGORICALS] * CATEGORICALS
    fields = [
        Field(f"f{index}", kind, [0.0] * (n - 2), [0] * (n - 2), np.ones((n, 2), np.int64))
        for index, n in enumerate(sizes)
        for kind in ["number" if index < NUMBERS else "category"]
    ]
    random, rows = np.random.default_rng(0), 100 * BATCH
    shard = random.integers(sizes, size=(rows, FIELDS), dtype="i4"), random.integers(2, size=rows)
    batches = Shuffled(Side.of(Rows(*shard)), BATCH, 0, device)
    torch.manual_seed(0)
    network = SearchNetwork(fields, SIZE, choose_backend(backend, device)).to(device)
    if stage == "DNA":
        return DnaSearch(network, DnaSettings()), batches
    # With c = 0 no relevance reaches zero, so no gene's gradient is skipped.
    alpha, beta = (
        Grda(torch.full((n,), 0.1, device=device), 1e-3, 0, 0.8) for n in (FIELDS, PAIRS)
    )
    operation = (torch.randperm(PAIRS) % len(OPERATIONS)).to(device)
    return GenomeSearch(network, operation, alpha, beta, GenomeSettings()), batches


def stepper(stage, backend, device, categories=SMALL) -> Step:
    """A whole step: drawing batches, both passes and the optimisers."""
    search, batches = build(stage, backend, device, categories)
    if stage == "DNA":
        return lambda: search.step(next(batches), next(batches))
    return lambda: search.step(next(batches))


def error(backend, device) -> float:
    """The worst relative error among a DNA loss and its gradients."""
    results = []
    for name in (backend, "reference"):
        search, batches = build("DNA", name, device)
        loss = search.loss(next(batches))
        results.append(
            [loss.detach(), *torch.autograd.grad(loss, [search.fitness, *search.weights])]
        )
    return max(float((a - b).norm() / b.norm()) for a, b in zip(*results, strict=True))


def race(steps: dict[object, Step], device, rounds: int) -> dict[object, float]:
    """Median seconds for each step, over `rounds` turns of at least 0.3 s after a warm-up."""
    wait = torch.cuda.synchronize if device.type == "cuda" else lambda: None
    seconds = {name: [] for name in steps}
    for _ in range(rounds + 1):
        for name, step in steps.items():
            wait()
            start, count = time.perf_counter(), 0
            while time.perf_counter() - start < 0.3:
                step()
                count += 1
            wait()
            seconds[name].append((time.perf_counter() - start) / count)
    return {name: statistics.median(turns[1:]) for name, turns in seconds.items()}


def working_bytes(step: Step, device) -> int:
    """The peak of tensor memory during a step, above what was held before it."""
    if device.type == "cuda":
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
        step()
        return torch.cuda.max_memory_allocated() - before
    with profile(activities=[ProfilerActivity.CPU], profile_memory=True) as trace:
        step()
    changes = [e for e in trace.profiler.kineto_results.events() if e.name() == "[memory]"]
    return max(accumulate(e.nbytes() for e in sorted(changes, key=lambda e: e.start_ns())))


def on_threads(threads: int, step: Step) -> Step:
    def run():
        before = torch.get_num_threads()
        torch.set_num_threads(threads)
        step()
        torch.set_num_threads(before)

    return run


def matrix_product(device) -> Step:
    a, b, out = torch.randn(3, SQUARE, SQUARE, device=device)
    return lambda: torch.mm(a, b, out=out)


def against_reference(backends, device, rounds) -> None:
    table(
        "Whole steps (targets: 20× on a CPU, 10× on a GPU; a fifth of the memory)",
        *("Stage", "Back end", "ms", "Rows a second", "Speed-up", "Working MB", "Memory share"),
        "Share of matrix-product rate",
    )
    for stage in STAGES:
        steps = {name: stepper(stage, name, device) for name in ("reference", *backends)}
        seconds = race({**steps, "product": matrix_product(device)}, device, rounds)
        memory = {name: working_bytes(step, device) for name, step in steps.items()}
        rate = 2 * SQUARE**3 / seconds.pop("product")
        for name, taken in seconds.items():
            line(
                *(stage, name, f"{taken * 1e3:.1f}", f"{BATCH / taken:,.0f}"),
                f"{seconds['reference'] / taken:.1f}×",
                *(f"{memory[name] / 1e6:.0f}", f"{memory[name] / memory['reference']:.1%}"),
                f"{FLOPS[stage] / taken / rate:.1%} of {rate / 1e9:.0f} GFLOP/s",
            )


def second_thread(device, rounds) -> None:
    table("A second thread (target: 80%)", "Work", "1 thread, ms", "2, ms", "Speed-up", "Share")
    steps = {"matrix product": matrix_product(device)}
    steps |= {stage: stepper(stage, "auto", device) for stage in STAGES}
    rivals = {(name, n): on_threads(n, step) for name, step in steps.items() for n in (1, 2)}
    seconds = race(rivals, device, rounds)
    best = seconds["matrix product", 1] / seconds["matrix product", 2]
    for name in steps:
        one, two = seconds[name, 1] * 1e3, seconds[name, 2] * 1e3
        line(name, f"{one:.1f}", f"{two:.1f}", f"{one / two:.2f}×", f"{one / two / best:.0%}")


def large_table(device, rounds) -> None:
    table("Categories (target: 1.5×)", "Stage", f"{SMALL:,}, ms", f"{LARGE:,}, ms", "Ratio")
    for stage in STAGES:
        steps = {count: stepper(stage, "auto", device, count) for count in (SMALL, LARGE)}
        small, large = race(steps, device, rounds).values()
        line(stage, f"{small * 1e3:.1f}", f"{large * 1e3:.1f}", f"{large / small:.2f}×")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["auto", "cpu", "cuda"], default="auto")
    parser.add_argument("--rounds", type=int, default=5, help="timed turns for each rival")
    options = parser.parse_args()
    device = choose_device(options.device)
    if device.type == "cuda":
        backends = ["torch", "triton"] if find_spec("triton") else ["torch"]
        print(torch.cuda.get_device_name())
    else:
        backends = ["torch", "numba"]
        print(f"CPU, {torch.get_num_threads()} threads. Nothing in this run uses a GPU.")
    print(f"PyTorch {torch.__version__}; {FIELDS} fields, d = {SIZE}, batch {BATCH}")

    table("Loss and gradients against the reference (target: 1e-4)", "Back end", "Worst error")
    errors = [error(backend, device) for backend in backends]
    for backend, worst in zip(backends, errors, strict=True):
        line(backend, f"{worst:.1e}")
    against_reference(backends, device, options.rounds)
    if device.type == "cpu":
        second_thread(device, options.rounds)
    large_table(device, options.rounds)
    if not all(worst <= 1e-4 for worst in errors):
        raise SystemExit("A back end does not match the reference.")


if __name__ == "__main__":
    main()
