"""What a request to score must get past: the token, and the limits."""

import asyncio
import hmac
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from tempfile import SpooledTemporaryFile
from typing import IO

from fastapi import HTTPException, Request, Response
from fastapi.responses import JSONResponse
from pydantic import ValidationError
from starlette.exceptions import HTTPException as Refusal
from starlette.requests import ClientDisconnect

from cellpipe.errors import CellpipeError
from cellpipe.limits import cores
from cellpipe_serving.server import prometheus

BODY_SECONDS = 30
# A body this small is scored in less time than it takes to hand it to a thread.
_INLINE_BYTES = 2**13
# Read, a body can take twenty times its size. So larger ones wait on disk, and go one by one.
_LARGE_BYTES = 2**20


@dataclass(frozen=True)
class Limits:
    body_bytes: int
    rows: int
    waiting: int

    def check_rows(self, rows: int) -> None:
        if rows > self.rows:
            raise HTTPException(413, f"The request has {rows:,} rows; the limit is {self.rows:,}.")

    def check_explained(self, rows: int) -> None:
        """Reasons score each row again for every field."""
        if rows > (most := max(self.rows // 10, 1)):
            raise HTTPException(413, f"Reasons are asked for {rows:,} rows; the limit is {most:,}.")

    def check_pieces(self, count: int, what: str, most: int = 2**20) -> None:
        """For what is small to send and dear to read. `most` is for a body limit of 16 MiB."""
        if count > (most := max(most, most * self.body_bytes // 2**24)):
            raise HTTPException(413, f"The request has {count:,} {what}; the limit is {most:,}.")


class Admission:
    def __init__(self, token: str, limits: Limits) -> None:
        self._token, self._limits, self._waiting = token.encode(), limits, 0
        self._pool = ThreadPoolExecutor(min(cores(), 8))
        self._pool_for_large, self._rested_at = ThreadPoolExecutor(1), 0.0

    def check_token(self, request: Request) -> None:
        if self._token:
            scheme, _, token = request.headers.get("authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not hmac.compare_digest(token.encode(), self._token):
                challenge = {"WWW-Authenticate": "Bearer"}
                raise HTTPException(401, "Send the header Authorization: Bearer TOKEN.", challenge)

    async def admit(
        self, route: str, request: Request, answer: Callable[[bytes], Response]
    ) -> Response:
        began, status = time.perf_counter(), 500
        self._waiting += 1
        try:
            self.check_token(request)
            if self._waiting > self._limits.waiting:
                text = f"{self._limits.waiting} requests are waiting, which is the limit."
                raise HTTPException(429, text, {"Retry-After": "1"})
            with SpooledTemporaryFile(_LARGE_BYTES) as body:
                await self._receive(request, body)
                response = await self._answered(answer, body)
            status = response.status_code
            return response
        except HTTPException as refusal:
            status = refusal.status_code
            raise
        except OSError as error:
            status, text = 503, "The server cannot keep a large body in its temporary folder"
            raise HTTPException(status, f"{text}: {error.strerror}.") from None
        finally:
            self._waiting -= 1
            prometheus.REQUESTS.labels(route, status).inc()
            prometheus.SECONDS.labels(route).observe(time.perf_counter() - began)

    async def _receive(self, request: Request, body: IO[bytes]) -> None:
        if request.headers.get("content-encoding", "identity") != "identity":
            raise HTTPException(415, "Send the body uncompressed.")
        # Python reads no integer of thousands of digits, even if they are leading zeros.
        self._check_size(float(request.headers.get("content-length", 0)))
        try:
            async with asyncio.timeout(BODY_SECONDS):
                async for piece in request.stream():
                    self._check_size(body.tell() + len(piece))
                    body.write(piece)
        except (TimeoutError, ClientDisconnect):
            text = f"The body did not arrive in {BODY_SECONDS} s."
            raise HTTPException(408, text, {"Connection": "close"}) from None

    async def _answered(self, answer: Callable[[bytes], Response], body: IO[bytes]) -> Response:
        if body.tell() < _INLINE_BYTES:
            return _explained(answer, body)
        if body.tell() <= _LARGE_BYTES:
            return await asyncio.wrap_future(self._pool.submit(_explained, answer, body))
        return await asyncio.wrap_future(
            self._pool_for_large.submit(self._after_a_rest, answer, body)
        )

    def _after_a_rest(self, answer: Callable[[bytes], Response], body: IO[bytes]) -> Response:
        """Parsing holds the GIL. Without rests, a queue would starve uploads and health probes."""
        time.sleep(max(self._rested_at - time.monotonic(), 0))
        began = time.monotonic()
        response = _explained(answer, body)
        self._rested_at = time.monotonic() + (time.monotonic() - began) / 3
        return response

    def _check_size(self, size: float) -> None:
        if size > self._limits.body_bytes:
            raise HTTPException(413, f"The body is above {self._limits.body_bytes:,} bytes.")


def refused(refusal: Refusal) -> Response:
    return JSONResponse({"error": refusal.detail}, refusal.status_code, refusal.headers)


def _explained(answer: Callable[[bytes], Response], body: IO[bytes]) -> Response:
    """A refusal is returned. If it were raised, its traceback would keep all that was read."""
    body.seek(0)
    try:
        return answer(body.read())
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        place = ".".join(map(str, first["loc"]))
        return refused(Refusal(400, f"In {place}: {first['msg']}."))
    except CellpipeError as error:
        return refused(Refusal(422, str(error)))
    except Refusal as refusal:
        return refused(refusal)
