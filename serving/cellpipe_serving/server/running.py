"""Running the server with uvicorn: in this process, or in several workers that share its port."""

import gc
import logging
import multiprocessing
import os
import signal
import socket
import sys
import tempfile
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path

import uvicorn
from fastapi import FastAPI
from uvicorn.config import STARTUP_FAILURE
from uvicorn.supervisors import Multiprocess

from cellpipe.errors import CellpipeError
from cellpipe_serving.server import prometheus
from cellpipe_serving.server.connection import Connection
from cellpipe_serving.server.served import Served

Load = Callable[[str], Served]
"""It is given the folder that workers share, if there is one."""
Build = Callable[[Served], FastAPI]

_UNREAD_ANSWER_SECONDS = 30
# Files in the folder that workers share.
_STARTED, _FAILURE = "started", "failure"

_config = partial(
    uvicorn.Config,
    factory=True,
    http=Connection,
    ws="none",
    log_level="warning",
    access_log=False,
    proxy_headers=False,
    timeout_graceful_shutdown=20,
    # Longer than a load balancer's, so that it is the one to close an idle connection.
    timeout_keep_alive=75,
    # A worker is silent while it imports, and while onnxruntime opens a model.
    timeout_worker_healthcheck=60,
)
_log = logging.getLogger("cellpipe")


def run(load: Load, build: Build, host: str, port: int, workers: int) -> None:
    """Until SIGTERM. Each worker calls `load` and `build`, so they must be fit to pickle."""
    with _bound(host, port) as listener:
        start = partial(_start, load, build, listener)
        if workers == 1:
            api = start("")
            # uvicorn raises the signal again once it has drained, and that is a clean end.
            signal.signal(signal.SIGTERM, lambda *_: None)
            uvicorn.Server(_config(lambda: api)).run([listener])
            return
        with tempfile.TemporaryDirectory(prefix="cellpipe-workers-") as shared:
            os.environ[prometheus.FOLDER_VARIABLE] = shared
            config = _config(partial(_start_worker, start, shared), workers=workers)
            logging.getLogger("uvicorn.error").setLevel(logging.INFO)  # It tells of workers' ends.
            _Workers(config, [listener]).run()
            if (failure := Path(shared, _FAILURE)).exists():
                raise CellpipeError(failure.read_text())


class _Workers(Multiprocess):
    """uvicorn's supervisor, which leaves two things open."""

    def keep_subprocess_alive(self) -> None:
        for worker in self.processes:
            worker.child_conn.close()  # Or a worker's end would pass for silence, and be sat out.
        super().keep_subprocess_alive()

    def terminate_all(self) -> None:
        self.sockets[0].close()  # Or the port would take callers that nobody will answer.
        super().terminate_all()


def _bound(host: str, port: int) -> socket.socket:
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, True)
    if sys.platform == "linux":  # Connections inherit this, and drop a caller that never reads.
        listener.setsockopt(socket.SOL_TCP, socket.TCP_USER_TIMEOUT, 1000 * _UNREAD_ANSWER_SECONDS)
    try:
        listener.bind((host, port))
    except OSError as error:
        raise CellpipeError(
            f"Cannot serve at {host}:{port}: {error.strerror}. Give another --port or --host."
        ) from None
    return listener


def _start(load: Load, build: Build, listener: socket.socket, shared: str) -> FastAPI:
    """The port opens only once the model has scored."""
    logging.basicConfig(format="%(asctime)s %(message)s")
    _log.setLevel(logging.INFO)
    api = build(served := load(shared))
    # Or else a large body sets off collections that walk it, and the imports, again and again.
    gc.freeze()
    gc.set_threshold(50_000)
    prometheus.WORKERS.set(1)
    listener.listen()
    version, address = served.current, "http://{}:{}".format(*listener.getsockname())
    about = f"version {version.number} of {served.name} on the {version.predictor.device}"
    print(f"Serving {about} at {address} (see /docs)", flush=True)
    return api


def _start_worker(start: Callable[[str], FastAPI], shared: str) -> FastAPI:
    threading.Thread(target=_end_with_the_parent, daemon=True).start()
    try:
        api = start(shared)
    except (CellpipeError, OSError) as error:
        if Path(shared, _STARTED).exists():  # The others go on, and uvicorn tries this one again.
            sys.exit(f"A worker could not start: {error}")
        Path(shared, _FAILURE).write_text(str(error))
        sys.exit(STARTUP_FAILURE)
    Path(shared, _STARTED).touch()
    return api


def _end_with_the_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
