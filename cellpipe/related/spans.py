"""The time that a related table covers. One that falls short must not pass for idle clients."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from cellpipe.errors import CellpipeError
from cellpipe.related.definitions import Link
from cellpipe.related.events import Events
from cellpipe.values import dates
from cellpipe.values.cells import Numbers
from cellpipe.values.hashing import Hashes

# So few clients may all just have been idle.
_FEWEST_KEYS = 20
# In the link's units, and as a multiple of the longest silence that is known.
_LEAST_SILENCE, _MARGIN = 7, 1.5


class Span(NamedTuple):
    days: Numbers
    """The start of each of the link's units of time that has an event."""
    some_keys: Hashes
    events: int

    @staticmethod
    def of(link: Link, events: Events) -> "Span":
        days = np.unique(events.times // link.unit) * link.unit if link.is_timed else np.empty(0)
        return Span(days, np.unique(events.keys)[:_FEWEST_KEYS], len(events.keys))

    @staticmethod
    def joined(spans: Iterable["Span"]) -> "Span":
        days, keys, events = zip(*spans, strict=True)
        some_keys = np.unique(np.concatenate(keys))[:_FEWEST_KEYS]
        return Span(np.unique(np.concatenate(days)), some_keys, sum(events))

    @property
    def usual_days(self) -> Numbers:
        """Without the strays, such as 9999-12-31."""
        low, high = np.quantile(self.days, [0.1, 0.9])
        return self.days[np.abs(self.days - (low + high) / 2) <= 2 * (high - low)]

    @property
    def silence(self) -> float:
        return float(np.diff(self.usual_days).max(initial=0))

    def until(self, link: Link, max_age: float | None = None) -> float:
        """The latest time of a row that it can serve."""
        if not len(self.days) or (max_age is None and len(self.some_keys) < _FEWEST_KEYS):
            return np.inf
        usual = max(_MARGIN * max(link.silence, self.silence), _LEAST_SILENCE * link.unit)
        return self.usual_days[-1] + link.unit + link.lag + (usual if max_age is None else max_age)

    def check(self, link: Link, times: Numbers, reach: float, max_age: float | None = None) -> None:
        """Refuse rows of these times, if the table ends too soon for them or begins too late."""
        if (latest := times.max(initial=-np.inf)) > self.until(link, max_age):
            raise CellpipeError(self.too_old(link, latest))
        if max_age is not None or self.until(link) == np.inf:
            return
        needed = max(times.min(initial=np.inf) - min(reach, link.depth), link.first)
        if self.usual_days[0] - needed > self.until(link) - self.usual_days[-1]:
            start, wanted = _written(link, self.usual_days[0]), _written(link, needed)
            raise CellpipeError(
                f"The related table {link.name} begins at {start}, and the model's fields look "
                f"back to {wanted}. Bring the earlier events. {_overruling(link)}"
            )

    def too_old(self, link: Link, time: float) -> str:
        end, row = _written(link, self.usual_days[-1]), _written(link, time)
        return (
            f"The related table {link.name} ends at {end}, and a row is of {row}, so its clients "
            f"would seem idle. Bring the newer events. {_overruling(link)}"
        )


def _overruling(link: Link) -> str:
    return (
        f"If there are none, set related.{link.name}.max_age to how long it may be silent, such "
        f"as 90{'d' * (link.unit == dates.DAY)}."
    )


def _written(link: Link, time: float) -> str:
    return str(dates.as_text(np.array([time]))[0]) if link.unit == dates.DAY else f"{time:g}"
