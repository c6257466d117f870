"""The demo on two cores, alone and beside two busy processes: python benchmarks/busy_cores.py"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from markdown_tables import line, table


def demo(rows: int, neighbours: int) -> dict[str, float]:
    """The seconds of each step, and of the whole."""
    environment = {name: value for name, value in os.environ.items() if name != "OMP_NUM_THREADS"}
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        for _ in range(neighbours):
            busy = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"]))
            stack.callback(busy.kill)
        command = [Path(sys.executable).with_name("cellpipe"), "demo", "--rows", str(rows)]
        began = time.perf_counter()
        said = subprocess.check_output(
            [*command, "--out", f"{folder}/run", "--tracking-uri", f"sqlite:///{folder}/mlflow.db"],
            env=environment | {"CELLPIPE_HOME": folder},
            stderr=subprocess.STDOUT,
            text=True,
        )
        whole = time.perf_counter() - began
    steps = re.findall(r"^(\w+) +([\d.]+) s$", said, re.MULTILINE)
    return {step: float(seconds) for step, seconds in steps} | {"The whole demo": whole}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=50_000)
    rows = parser.parse_args().rows
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    subprocess.run([sys.executable, "-m", "cellpipe.search.warm_up"], check=True)
    alone, busy = demo(rows, 0), demo(rows, 2)
    table(f"Seconds on {rows:,} rows (target: 2.5×)", "Step", "Alone", "Busy", "Ratio")
    for step, seconds in alone.items():
        line(step, f"{seconds:.1f}", f"{busy[step]:.1f}", f"{busy[step] / max(seconds, 0.1):.1f}×")


if __name__ == "__main__":
    main()
