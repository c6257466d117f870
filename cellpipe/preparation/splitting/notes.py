"""What the user is told of the split."""

from collections.abc import Iterator, Mapping

from cellpipe.errors import listing
from cellpipe.preparation.splitting.clients import Clients
from cellpipe.preparation.splitting.young import Young
from cellpipe.settings import Settings

REASONS = "old", "young", "gap", "client"
"""Why a labelled row may have no side."""


def of_split(
    found: Clients | None,
    fall: Young | None,
    left_out: Mapping[str, int],
    gap: float,
    settings: Settings,
) -> Iterator[str]:
    if found and found.is_together and not settings.split.key:
        why = "repeat one outcome" if found.repeats else "are alike, and other fields betray them"
        yield (
            f"Found recurring clients by {listing(found.columns)}: about {found.rows:.1f} rows "
            f"each, which {why}. Each client is kept on one side. Name another client with --key, "
            "or give --set split.recurring=apart if the rows are separate events."
        )
    if settings.split.window and not left_out["old"]:
        yield f"split.window ({settings.split.window}) leaves out no row."
    if fall:
        yield f"{_fallen(fall)} The newest {left_out['young']:,} rows were left out. {_IF_KNOWN}"
    elif left_out["young"]:
        yield f"{left_out['young']:,} rows are younger than the horizon, and were left out."
    if left_out["gap"]:
        yield f"{left_out['gap']:,} rows were left out to keep the horizon between the sides."
    elif settings.wait and not gap:
        yield "The table is too short for the horizon between the sides, so only clients part them."
    if left_out["client"]:
        yield f"{left_out['client']:,} rows were left out, as their client belongs to another side."


def too_short(time_column: str, moments: int, fall: Young | None, settings: Settings) -> str:
    text = f"The time column {time_column!r} has {moments} distinct values in the rows to use, "
    if settings.wait:
        return (
            f"{text}too few to split by with the horizon ({settings.horizon}) after the last and "
            "between the sides. Bring a longer table, or save one gap with --set split.test=0."
        )
    return f"{text}too few to split by." + (f" {_fallen(fall)} {_IF_KNOWN}" if fall else "")


_IF_KNOWN = "Give --horizon to say how long a label takes, or --horizon 0 if all are known."


def _fallen(fall: Young) -> str:
    return (
        f"The label's rate falls toward the newest rows, to {fall.shown:.0%} of that of earlier "
        "rows with equal scores, as it does when young labels are not all in yet."
    )
