"""What the plots share: colours, a style, and the way into the page."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, RED, PINK, GREY = "#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#666"

_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "lines.linewidth": 1.6,
    # Names stay text that a browser can search, and a $ in one is no formula.
    "svg.fonttype": "none",
    "text.parse_math": False,
    "svg.hashsalt": "cellpipe",
}


@contextmanager
def styled() -> Iterator[None]:
    """Draw inside this. A glyph that matplotlib's font lacks is no matter: the browser draws it."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def framed(width: float, height: float, margins: tuple[float, float, float, float]) -> Axes:
    """Axes of this size, with (left, bottom, right, top) margins, all in inches.

    Automatic layout would take several times as long as the drawing.
    """
    left, bottom, right, top = margins
    across, up = left + width + right, bottom + height + top
    return Figure((across, up)).add_axes((left / across, bottom / up, width / across, height / up))


def short(name: str, most: int = 22) -> str:
    """Cut in the middle, since names often differ only at their ends."""
    name = "".join(letter if letter.isprintable() else " " for letter in name)
    return name if len(name) <= most else f"{name[: most // 2]}…{name[1 - most // 2 :]}"


def room(names: list[str]) -> float:
    """Inches that the longest of these labels takes."""
    return 0.25 + max(sum(_width(letter) for letter in name) for name in names)


def as_svg(axes: Axes) -> str:
    text, unsaid = io.StringIO(), dict.fromkeys(["Date", "Creator", "Format", "Type"])
    _figure(axes).savefig(text, format="svg", metadata=unsaid)
    return text.getvalue()[text.getvalue().index("<svg") :]


def as_png(axes: Axes) -> bytes:
    content = io.BytesIO()
    _figure(axes).savefig(content, format="png", dpi=110)
    return content.getvalue()


def _width(letter: str) -> float:
    return (
        0.125 if letter > "\u2e7f" else 0.088 if letter.isupper() or letter in "mw≥≤<>" else 0.072
    )


def _figure(axes: Axes) -> Figure:
    assert isinstance(axes.figure, Figure)
    return axes.figure
