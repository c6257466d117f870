"""Real servers on loopback."""

import http.client
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
import time
import urllib.request
from contextlib import closing, contextmanager
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from helpers import PROGRAM


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def until(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@contextmanager
def serving(command, folder, health_url, opener=None, **environment):
    log = folder / "server.log"
    with log.open("w") as output:
        server = subprocess.Popen(
            command,
            cwd=folder,
            env=os.environ | environment,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        deadline = time.monotonic() + 180
        while not _answers(health_url, opener or partial(urllib.request.urlopen, timeout=2)):
            assert server.poll() is None, log.read_text()
            assert time.monotonic() < deadline, log.read_text()
            time.sleep(0.2)
        yield server
    finally:
        if server.poll() is None:
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()


@contextmanager
def model_server(folder, model, *flags, **environment):
    """`cellpipe serve`, as a process with a `url`."""
    port = free_port()
    command = [str(word) for word in (PROGRAM, "serve", model, "--port", port, *flags)]
    url = f"http://127.0.0.1:{port}"
    with serving(command, folder, f"{url}/v2/health/ready", **environment) as server:
        server.url = url
        yield server


def workers_of(server):
    children = Path(f"/proc/{server.pid}/task/{server.pid}/children").read_text().split()
    return [
        int(pid) for pid in children if "spawn_main" in Path(f"/proc/{pid}/cmdline").read_text()
    ]


@contextmanager
def postgres(password=""):
    """Yields the words of a psql command for a new server, which listens on a socket file alone."""
    found = [shutil.which("initdb"), *Path("/usr/lib/postgresql").glob("*/bin/initdb")]
    if not (initdb := next(filter(None, found), None)):
        pytest.skip("this needs PostgreSQL's server")
    programs = Path(initdb).resolve().parent
    # The server refuses to run as root, and nobody else may enter pytest's folders.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        run = partial(subprocess.run, check=True, user=user, cwd=folder, capture_output=True)
        flags = ["-D", "data", "-U", "test", "-E", "UTF8", "--no-locale", "--no-sync"]
        if password:
            Path(folder, "password").write_text(password)
            flags += ["--auth", "scram-sha-256", "--pwfile", "password"]
        run([initdb, *flags])
        control = programs / "pg_ctl", "-D", "data", "-l", "log"
        run([*control, "-o", f"-h '' -k {folder}", "start"])
        try:
            yield [programs / "psql", "-X", "-h", folder, "-U", "test", "-d", "postgres"]
        finally:
            run([*control, "-m", "immediate", "stop"])


@contextmanager
def answering(answer):
    """Yields the URL of `answer(method, path, headers, body)`.

    That gives (status, headers, body), or None to hang up.
    """

    class Handler(BaseHTTPRequestHandler):
        def body(self):
            if "Transfer-Encoding" not in self.headers:
                return self.rfile.read(int(self.headers.get("Content-Length", 0)))
            del self.headers["Transfer-Encoding"]
            content = b""
            while size := int(self.rfile.readline(), 16):
                content += self.rfile.read(size + 2)[:-2]
            self.rfile.readline()
            return content

        def handle_any(self):
            if answered := answer(self.command, self.path, self.headers, self.body()):
                status, headers, content = answered
                self.send_response_only(status)
                for name, value in (headers | {"Content-Length": len(content)}).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(content)

        do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = handle_any

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class Link:
    """Relays requests to a real server, until one's path holds `breaks_at` ("" is any)."""

    def __init__(self, uri):
        self.address, self.breaks_at = uri.removeprefix("http://"), None

    def __call__(self, method, path, headers, body):
        if self.breaks_at is not None and self.breaks_at in path:
            self.breaks_at = ""
            return None
        with closing(http.client.HTTPConnection(self.address)) as connection:
            connection.request(method, path, body, dict(headers))
            answer = connection.getresponse()
            return answer.status, {"Content-Type": answer.headers["Content-Type"]}, answer.read()


def _answers(url, opener):
    try:
        with opener(url):
            return True
    except OSError:
        return False
