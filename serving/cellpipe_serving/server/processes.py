"""Running the server: in this process, or in several workers that share its port."""

import gc
import logging
import multiprocessing
import multiprocessing.connection
import os
import signal
import socket
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import uvicorn
from fastapi import FastAPI
from prometheus_client.multiprocess import mark_process_dead

from cellpipe.errors import CellpipeError
from cellpipe_serving.reasons import Wording
from cellpipe_serving.server import app, prometheus
from cellpipe_serving.server.admission import Limits
from cellpipe_serving.server.connection import Connection
from cellpipe_serving.server.log_writer import CLOSING_SECONDS, LogOptions, LogWriter
from cellpipe_serving.server.served import Served

DRAIN_SECONDS = 20
_RESTART_SECONDS, _UNREAD_ANSWER_SECONDS = 1, 30

_log = logging.getLogger("cellpipe")


@dataclass(frozen=True)
class Server:
    load: Callable[[], Served]
    """Each worker calls it, so it must be fit to send to a new process."""
    limits: Limits
    token: str
    host: str
    port: int
    wording: Wording
    log: LogOptions | None = None


def run(server: Server, workers: int, announce: Callable[[str], None]) -> None:
    """Until SIGTERM. The port opens once every worker has its model."""
    _start_logging()
    if workers > 1:
        _supervise(server, workers, announce)
        return
    with _loaded(server) as (api, about), _listening(server, about, announce) as listener:
        _answer(api, listener)


def _start_logging() -> None:
    logging.basicConfig(format="%(asctime)s %(message)s")
    _log.setLevel(logging.INFO)


@contextmanager
def _loaded(server: Server, metrics_folder: str = "") -> Iterator[tuple[FastAPI, str]]:
    """The routes, and what they serve, in words."""
    served, exposition = server.load(), prometheus.Exposition(metrics_folder)
    log_writer = LogWriter(server.log) if server.log else None
    api = app.build(served, server.limits, server.token, exposition, server.wording, log_writer)
    about = f"version {served.current.number} of {served.name}"
    try:
        yield api, f"{about} on the {served.current.predictor.device}"
    finally:
        if log_writer and not log_writer.close():
            os._exit(0)  # At a normal exit, Arrow would wait for its request to S3.


def _listening(server: Server, about: str, announce: Callable[[str], None]) -> socket.socket:
    family = socket.AF_INET6 if ":" in server.host else socket.AF_INET
    listener = socket.create_server((server.host, server.port), family=family)
    if sys.platform == "linux":  # Connections inherit this, and drop a caller that never reads.
        listener.setsockopt(
            socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, 1000 * _UNREAD_ANSWER_SECONDS
        )
    announce(f"Serving {about} at http://{server.host}:{listener.getsockname()[1]} (see /docs)")
    return listener


def _answer(api: FastAPI, listener: socket.socket) -> None:
    # uvicorn raises the signal again once it has drained, and that is a clean end.
    signal.signal(signal.SIGTERM, lambda *_: None)
    config = uvicorn.Config(
        api,
        http=Connection,
        ws="none",
        log_level="warning",
        access_log=False,
        proxy_headers=False,
        timeout_graceful_shutdown=DRAIN_SECONDS,
        # Longer than a load balancer's, so that it is the one to close an idle connection.
        timeout_keep_alive=75,
    )
    # Or else a large body sets off collections that walk it, and the imports, again and again.
    gc.freeze()
    gc.set_threshold(50_000)
    prometheus.WORKERS.set(1)
    uvicorn.Server(config).run([listener])


def _supervise(server: Server, count: int, announce: Callable[[str], None]) -> None:
    """uvicorn's own supervisor ends with status 0 when no model loads, and hides the reason."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="cellpipe-metrics-"))
        os.environ[prometheus.FOLDER_VARIABLE] = folder
        stack.callback(os.environ.pop, prometheus.FOLDER_VARIABLE)
        workers = [_Worker(server, folder) for _ in range(count)]
        stack.callback(_stop, workers)
        about, *_ = [worker.loaded() for worker in workers]
        listener = stack.enter_context(_listening(server, about, announce))
        for worker in workers:
            worker.pipe.send(listener)
        while True:
            sentinels = [worker.process.sentinel for worker in workers]
            at = sentinels.index(multiprocessing.connection.wait(sentinels)[0])  # type: ignore[arg-type]
            ended = workers[at].process
            ended.join()
            mark_process_dead(ended.pid, folder)
            _log.warning("A worker ended with status %s, so another is started.", ended.exitcode)
            time.sleep(_RESTART_SECONDS)
            workers[at] = _Worker(server, folder)
            try:
                workers[at].loaded()
                workers[at].pipe.send(listener)
            except (CellpipeError, OSError) as error:
                _log.warning("%s", error)


class _Worker:
    """A process that loads the model, says so through `pipe`, and is then sent the port."""

    def __init__(self, server: Server, metrics_folder: str) -> None:
        # Neither CUDA nor the registry's connections survive a fork.
        context = multiprocessing.get_context("spawn")
        self.pipe, its_end = context.Pipe()
        self.process = context.Process(target=_work, args=(server, metrics_folder, its_end))
        with its_end:
            self.process.start()

    def loaded(self) -> str:
        try:
            about = self.pipe.recv()
        except EOFError:
            raise CellpipeError(
                "A worker ended while it loaded the model. Each needs memory for its own copy."
            ) from None
        if isinstance(about, CellpipeError):
            raise about
        return about


def _work(server: Server, metrics_folder: str, pipe: multiprocessing.connection.Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to report.
    threading.Thread(target=_end_with_the_parent, daemon=True).start()
    _start_logging()
    with ExitStack() as stack:
        try:
            api, about = stack.enter_context(_loaded(server, metrics_folder))
        except (CellpipeError, OSError) as error:
            pipe.send(CellpipeError(str(error)))
            sys.exit(1)
        pipe.send(about)
        _answer(api, pipe.recv())


def _end_with_the_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)


def _stop(workers: list[_Worker]) -> None:
    for worker in workers:
        worker.process.terminate()
    deadline = time.monotonic() + DRAIN_SECONDS + CLOSING_SECONDS + 5
    for worker in workers:
        worker.process.join(max(deadline - time.monotonic(), 0))
        worker.process.kill()
