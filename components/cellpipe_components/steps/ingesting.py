"""The first step, and the raw table as later steps see it."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from cellpipe.errors import CellpipeError
from cellpipe.fields.field import Field
from cellpipe.preparation import ingest as ingesting
from cellpipe.preparation.relating import linking
from cellpipe.preparation.relating.joining import Related
from cellpipe.preparation.survey import Champion, Survey, ends_and_middle, survey
from cellpipe.preparation.table import Table
from cellpipe.related.definitions import Relations
from cellpipe.settings import Settings
from cellpipe.values import cells
from cellpipe.values.schema import Notations, Schema
from cellpipe_components.work import locations
from cellpipe_components.work.folder import Work, step


@step
def ingest(work: Work, folder: str) -> Mapping[str, object]:
    data = {
        role: locations.as_files(uri, work.settings, f"{folder}/{role}")
        for role, uri in work.request.data.items()
    }
    reuse = work.request.reuse
    inputs, inherited = (reuse.columns, reuse.named) if reuse else ([], [])
    table = ingesting.ingest(data, work.settings, folder, inputs, inherited)
    champion = Champion(reuse.notations, reuse.categorical, inputs) if reuse else None
    found = survey(table, work.settings, champion)
    notations = _of_dropped(table, work.settings) | found.notations
    places = {
        name: locations.as_files(uri, work.settings, f"{folder}/related-{number}")
        for number, (name, uri) in enumerate(work.request.related.items())
    }
    read, known = table.read_by(Schema(notations)), reuse.relations if reuse else Relations()
    sources = linking.linked(places, read, work.settings, f"{folder}/related", known)
    return {"table": table, "survey": replace(found, notations=notations), "sources": sources}


def _of_dropped(table: Table, settings: Settings) -> Notations:
    """They are read as fields would be, so that a row's hash is the same. None may stop the run."""
    with suppress(CellpipeError):
        if table.dropped:
            unread = Champion({}, [], [])
            found = survey(replace(table, fields=table.dropped), settings, unread).notations
            return {name: found[name] for name in table.dropped if name in found}
    return {}


def raw_table(work: Work) -> Table:
    """The main table with its aggregates, once it has been profiled."""
    return related(work).added_to(main_table(work))


def related(work: Work) -> Related:
    return work.result("profile", "related", Related) if work.request.related else Related()


def main_table(work: Work) -> Table:
    """Its chunks give what the cells mean, however they are written."""
    table = work.result("ingest", "table", Table)
    return table.read_by(Schema(surveyed(work).notations, work.settings.input))


def surveyed(work: Work) -> Survey:
    return work.result("ingest", "survey", Survey)


def forms(work: Work, fields: Sequence[Field]) -> dict[str, cells.Form]:
    """How each field but a list is written."""
    derived = {field.name: field.transform.form for field in fields if field.transform}
    names = [field.name for field in fields if not (field.length or field.transform)]
    seen: dict[str, set[cells.Form]] = {name: set() for name in names}
    for chunk in ends_and_middle(raw_table(work)):
        for name, column in chunk.read(names):
            seen[name].add(cells.form(name, column, work.settings.input))
    return derived | {name: cells.common_form(seen[name]) for name in names}
