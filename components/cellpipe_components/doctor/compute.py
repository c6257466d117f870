"""Whether this machine, Spark and the GPU can do a run's work."""

import math
import os
import shutil
import tempfile
import threading
from importlib.util import find_spec
from pathlib import Path

from cellpipe import limits, storage
from cellpipe.errors import CellpipeError
from cellpipe.limits import GIB
from cellpipe.settings import Settings
from cellpipe_components.doctor import stores
from cellpipe_components.work import engines
from cellpipe_spark import java

EXECUTOR_SECONDS = 45
_LEAST_MEMORY, _LEAST_SCRATCH = 2 * GIB, GIB
_DRIVER, _DEVICE = Path("/proc/driver/nvidia/version"), Path("/dev/nvidiactl")
_CUDA = "CUDAExecutionProvider"
_GPU_REMEDY = (
    "It needs PyTorch's CUDA build, and for CUDA 13 an NVIDIA driver of 580 or newer whose "
    "libraries are on LD_LIBRARY_PATH. Or train on the CPU: device=cpu, or gpu_count=0 in Kubeflow."
)


def machine() -> str:
    memory, scratch = limits.memory(), tempfile.gettempdir()
    if memory < _LEAST_MEMORY:
        raise CellpipeError(
            f"Memory is limited to {memory / GIB:.1f} GiB. Give the container at least "
            f"{_LEAST_MEMORY // GIB}; in Kubeflow that is the parameter memory."
        )
    if (free := shutil.disk_usage(scratch).free) < _LEAST_SCRATCH:
        raise CellpipeError(
            f"Only {free / GIB:.1f} GiB is free for scratch files in {scratch}. Make room, or set "
            "TMPDIR to a larger disk."
        )
    limit = "none" if math.isinf(memory) else f"{memory / GIB:.1f} GiB"
    return f"Cores: {limits.cores()}. Memory limit: {limit}. Free in {scratch}: {free // GIB} GiB."


def needs_spark(settings: Settings) -> bool:
    return engines.choose(settings, cells=0)[0] == "spark"


def spark(settings: Settings, work_root: str) -> str:
    """Every task must read a file in the work root, with the driver's own code."""
    if settings.engine == "local":
        return "It is not used, as the engine is local."
    if not (needs_spark(settings) or "JAVA_HOME" in os.environ or java.is_available()):
        return f"{engines.NO_JAVA}, so one process prepares every table."
    with engines.spark(settings) as session, stores.probe(work_root) as file:
        from py4j.protocol import Py4JError

        from cellpipe_spark.engine import SparkEngine

        context = session.sparkContext
        (alarm := threading.Timer(EXECUTOR_SECONDS, context.cancelAllJobs)).start()
        try:
            tasks = [file] * context.defaultParallelism
            SparkEngine(context).map(storage.read, tasks, "checking")
        except Py4JError as error:
            raise CellpipeError(_spark_fault(str(error), settings.spark.master)) from None
        finally:
            alarm.cancel()
    return f"Tasks on {settings.spark.master} run this code, and read the work root."


def _spark_fault(trace: str, master: str) -> str:
    if "cancelled" in trace:
        return (
            f"No executor of {master} did a task in {EXECUTOR_SECONDS} seconds. Check that there "
            "is room for one, that its image can be pulled, and that it reaches this machine."
        )
    lines = [line for line in trace.splitlines() if line.strip() and not line[0].isspace()]
    reason = next((line for line in reversed(lines) if "Error: " in line), lines[-1])
    return (
        f"A task on {master} failed: {reason[:400]}. Executors need this release of cellpipe "
        "in the Python that PYSPARK_PYTHON names, and must reach the work root with its keys."
    )


def gpu(settings: Settings, count: int = 0) -> str:
    """A machine that has an NVIDIA GPU is taken to be meant to use it."""
    if not find_spec("torch"):
        return "PyTorch is not installed, so nothing trains here."
    import torch

    from cellpipe.training.devices import gpu_trouble

    is_there = _DEVICE.exists() or torch.cuda.is_available()
    if settings.device == "cpu" or not (count or settings.device == "cuda" or is_there):
        return "None is used, so training is on the CPU."
    driver = " ".join(_DRIVER.read_text().partition("\n")[0].split()) if _DRIVER.exists() else ""
    driver = f"The driver is {driver}." if driver else "No NVIDIA driver was found."
    if trouble := gpu_trouble(max(count, settings.processes)):
        raise CellpipeError(f"{trouble} {driver} {_GPU_REMEDY}")
    return f"{torch.cuda.get_device_name()} works with CUDA {torch.version.cuda}."


def kernels(settings: Settings) -> str:
    if not find_spec("torch") or settings.backend in ("torch", "reference"):
        return "None are used."
    import torch

    from cellpipe.search.pairs import choose_backend, self_check
    from cellpipe.training.devices import choose_device, gpu_trouble

    device = torch.device("cpu") if gpu_trouble() else choose_device(settings.device)
    name = settings.backend
    if name == "auto":
        name = "numba" if device.type == "cpu" else "triton"
    if fault := self_check.fault(choose_backend(name, device), device, settings.embedding_size):
        needs = "Install a C compiler" if name == "triton" else "Check NUMBA_CPU_NAME"
        raise CellpipeError(
            f"The {name} kernels failed their check: {fault}. {needs}, or set backend=torch, "
            "which is slower."
        )
    return f"The {name} kernels agree with PyTorch."


def runtime(settings: Settings) -> str:
    """onnxruntime-gpu lists CUDA even where it would quietly run on the CPU."""
    import numpy as np
    import onnx
    import onnxruntime

    has_cuda = _CUDA in onnxruntime.get_available_providers()
    wants_cuda = has_cuda and settings.device != "cpu"
    if wants_cuda:
        onnxruntime.preload_dlls()
    model = onnx.parser.parse_model(
        '<ir_version: 10, opset_import: ["": 20]> g (float[1] x) => (float[1] y) { y = Neg(x) }'
    )
    provider = _CUDA if wants_cuda else "CPUExecutionProvider"
    try:
        session = onnxruntime.InferenceSession(model.SerializeToString(), providers=[provider])
        session.run(None, {"x": np.ones(1, np.float32)})
        fault = "" if provider in session.get_providers() else "it fell back to the CPU"
    except Exception as error:  # onnxruntime's errors share no narrower base class.
        fault = str(error).strip()
    if fault:
        raise CellpipeError(
            f"onnxruntime cannot use {provider}: {fault}. Check the driver, and install "
            "'onnxruntime-gpu[cuda,cudnn]' without onnxruntime beside it, or set device=cpu."
        )
    return f"Version {onnxruntime.__version__} scores on the {'GPU' if wants_cuda else 'CPU'}."
