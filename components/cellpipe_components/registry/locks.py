"""A lock on a model's champion, for any machine. Call inside `tracking.connected`.

MLflow has neither locks nor compare-and-set. So each process tags the model with a claim and then
reads the tags: of two that claim together, at least one sees the other, and steps back.
"""

import random
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count

from cellpipe_components.registry import tracking

CLAIM = "cellpipe.turn."
# A holder changes its claim's value, so a claim that stays the same this long is a dead process's.
STALE_SECONDS, RENEW_SECONDS = 30, 5


@contextmanager
def locked(name: str) -> Iterator[None]:
    """No other process moves the champion during the block, however long that takes."""
    from mlflow import MlflowException

    client = tracking.client()
    first_seen: dict[tuple[str, str], float] = {}
    while True:
        own = f"{CLAIM}{uuid.uuid4().hex}"
        client.set_registered_model_tag(name, own, "claimed")
        try:
            tags = client.get_registered_model(name).tags
            others = [key for key in tags if key.startswith(CLAIM) and key != own]
            if not others:
                with _renewed(name, own):
                    yield
                return
        finally:
            # What the block did stands, and a claim that is left behind goes stale.
            with suppress(MlflowException):
                client.delete_registered_model_tag(name, own)
        # By this process's own clock, since two machines' need not agree.
        now = time.monotonic()
        for claim in others:
            if now - first_seen.setdefault((claim, tags[claim]), now) > STALE_SECONDS:
                client.delete_registered_model_tag(name, claim)
        time.sleep(random.SystemRandom().uniform(0.05, 0.5))


@contextmanager
def _renewed(name: str, claim: str) -> Iterator[None]:
    from mlflow import MlflowException

    client, ended = tracking.client(), threading.Event()

    def renew() -> None:
        renewals = count(1)
        while not ended.wait(RENEW_SECONDS):
            with suppress(MlflowException):  # The next one may get through.
                client.set_registered_model_tag(name, claim, f"renewal {next(renewals)}")

    renewer = threading.Thread(target=renew, daemon=True)
    renewer.start()
    try:
        yield
    finally:
        ended.set()
        renewer.join()  # Or a late renewal would bring the claim back.
