"""A lock on a model's champion, for any machine. Call inside `tracking.connected`.

MLflow has neither locks nor compare-and-set. So each process tags the model with a claim and then
reads the tags: of two that claim together, at least one sees the other, and steps back.
"""

import random
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from cellpipe_components.registry import tracking

CLAIM = "cellpipe.turn."
# The lock is held for a few requests, so a claim that stands this long is a dead process's.
STALE_SECONDS = 30


@contextmanager
def locked(name: str) -> Iterator[None]:
    """No other process moves the champion during the block, which must be short."""
    from mlflow import MlflowException

    client = tracking.client()
    first_seen: dict[str, float] = {}
    while True:
        own = f"{CLAIM}{uuid.uuid4().hex}"
        client.set_registered_model_tag(name, own, "claimed")
        try:
            tags = client.get_registered_model(name).tags
            others = [key for key in tags if key.startswith(CLAIM) and key != own]
            if not others:
                yield
                return
        finally:
            # What the block did stands, and a claim that is left behind goes stale.
            with suppress(MlflowException):
                client.delete_registered_model_tag(name, own)
        # By this process's own clock, since two machines' need not agree.
        now = time.monotonic()
        for claim in others:
            if now - first_seen.setdefault(claim, now) > STALE_SECONDS:
                client.delete_registered_model_tag(name, claim)
        time.sleep(random.SystemRandom().uniform(0.05, 0.5))
