"""Who is told of an answered request: the log and the shadow. Neither makes it wait or fail."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from cellpipe_serving.predictor import Scores
from cellpipe_serving.server.log_writer import LogWriter
from cellpipe_serving.server.served import Version
from cellpipe_serving.server.shadow import Cells, Shadow

_SHADOW_CLOSING_SECONDS = 3


@dataclass(frozen=True)
class Recorder:
    log: LogWriter | None
    shadow: Shadow | None

    @staticmethod
    def start(
        log: Callable[[bool], LogWriter] | None, shadow: Callable[[], Shadow] | None
    ) -> "Recorder":
        return Recorder(log(bool(shadow)) if log else None, shadow() if shadow else None)

    @property
    def columns(self) -> dict[str, bool]:
        """Those that they want of a request, and whether each is a list."""
        wanted = dict.fromkeys(self.log.keys if self.log else (), False)
        model = self.shadow.model if self.shadow else None
        if not model:
            return wanted
        related = dict.fromkeys([*model.relations.columns, *model.relations.links], False)
        return wanted | related | {one.column: bool(one.length) for one in model.inputs}

    def add(
        self,
        version: Version,
        cells: Cells,
        feed: Mapping[str, np.ndarray],
        scores: Scores,
        body_bytes: int,
    ) -> None:
        if not len(scores):
            return
        opinion = self.shadow.ask(version, cells, len(scores), body_bytes) if self.shadow else None
        if self.log:
            self.log.add(version, cells, feed, scores, body_bytes, opinion)

    def close(self) -> bool:
        """Returns whether their threads have ended."""
        has_scored = not self.shadow or self.shadow.close(_SHADOW_CLOSING_SECONDS)
        return (not self.log or self.log.close()) and has_scored
