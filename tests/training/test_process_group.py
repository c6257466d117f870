"""Two real processes, joined by gloo."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from helpers import read_json

SCRIPT = Path(__file__).parents[1] / "support/two_processes.py"


@pytest.mark.heavy
def test_two_processes_keep_the_same_weights_and_resume_to_the_bit(tmp_path):
    variables = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    processes = [
        subprocess.Popen([sys.executable, SCRIPT, tmp_path, rank], env=variables) for rank in "01"
    ]
    assert [process.wait(300) for process in processes] == [0, 0]
    first, second = (read_json(tmp_path / f"{rank}.json") for rank in range(2))
    assert first == second
    assert first["means"] == [[0.5, 0.5], [1, 0, 0.5]]
    assert first["resumed"] == first["dna"]
    assert first["mutations"] > 0
