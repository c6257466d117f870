"""report.html: one page that needs no network."""

from collections.abc import Mapping, Sequence
from typing import Any

import jinja2

from cellpipe.data.funnel import Entry
from cellpipe.genome import Genome


def render(label: str, figures: Mapping[str, Any], genome: Genome, entries: Sequence[Entry]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("cellpipe", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template("report.html.jinja")
    return page.render(label=label, figures=figures, genome=genome, entries=entries)
