"""What the command line prints."""

from rich.console import Console

from cellpipe.preparation.funnel import Entry
from cellpipe_pipelines.cli import summary


def test_long_names_that_start_alike_can_be_told_apart():
    names = ["NumberOfTimesThatTheClientWasPastDueBy" + days for days in ("30", "60")]
    console = Console(width=70, record=True)
    summary.of_profile([Entry(name, "kept", "number", 9, 0, 0.5, 0.5) for name in names], console)
    first_words = "".join(line.split()[0] for line in console.export_text().splitlines() if line)
    assert "".join(names) in first_words
