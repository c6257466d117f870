"""Compiled pipelines, run by KFP's own local runner."""

import json
import os
import sys
import threading
import time
import traceback
from pathlib import Path
from unittest.mock import Mock

import numba  # noqa: F401  It cannot be imported during a task, when KFP has replaced `print`.
import pytest
from kfp import components, local
from kfp.dsl.executor import Executor
from kfp.local.logging_utils import local_logger_context
from kfp.local.orchestrator import task_executor
from kfp.local.status import Status
from kfp.local.subprocess_task_handler import SubprocessTaskHandler

# KFP runs a loop's tasks on threads, which would share PyTorch's random state.
_TURN = threading.Lock()


def run_pipeline(file, outputs, *, apart, **parameters):
    """With `apart`, each task has a process, as it has a pod. Its imports then take seconds."""
    local.init(local.SubprocessRunner(use_venv=False), pipeline_root=str(outputs))
    texts = {
        key: str(value) if isinstance(value, Path) else value for key, value in parameters.items()
    }
    # A loop's threads would leave KFP's handler on the root logger.
    with pytest.MonkeyPatch.context() as patch, local_logger_context():
        patch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
        # A task that fails is still tried again, but without half a minute of waiting.
        patch.setattr(task_executor, "time", Mock(wraps=time, sleep=Mock()))
        if not apart:
            patch.setattr(SubprocessTaskHandler, "run", _in_this_process)
        components.load_component_from_file(str(file))(**texts)


def _in_this_process(task):
    """What the task's command does: its source, as the YAML holds it, goes to KFP's executor."""
    words, names = task.full_command, {}
    at = words.index("--executor_input")
    source, inputs = words[at - 1], json.loads(words[at + 1])
    function = words[words.index("--function_to_execute") + 1]
    try:
        with _TURN:
            exec(source, names)
            Executor(inputs, names[function]).execute()
    except Exception:
        traceback.print_exc()
        return Status.FAILURE
    return Status.SUCCESS
