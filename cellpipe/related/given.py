"""The related tables that a trained model is given."""

from collections.abc import Collection
from dataclasses import replace

from cellpipe.errors import CellpipeError
from cellpipe.related.definitions import Relations
from cellpipe.settings import Settings
from cellpipe.sources import table_files
from cellpipe.sources.table_files import DataFile
from cellpipe.values.schema import Schema


def places(settings: Settings) -> dict[str, str]:
    for name, one in settings.related.items():
        if fixed := sorted(one.model_fields_set - {"data", "max_age", "input"}):
            raise CellpipeError(f"related.{name}.{fixed[0]} was fixed in training. Leave it out.")
    return {name: one.data for name, one in settings.related.items() if one.data}


def require(relations: Relations, names: Collection[str]) -> None:
    if absent := [name for name in relations.links if name not in names]:
        flags = " ".join(f"--related {name}=DATA" for name in absent)
        raise CellpipeError(f"The model reads the related table {absent[0]}. Give {flags}.")


def overruled(relations: Relations, settings: Settings) -> Relations:
    """For tables of which the user says that they are written otherwise than training's."""
    links = dict(relations.links)
    for name in links.keys() & settings.related.keys():
        told, link = settings.related[name].input, links[name]
        options = link.options.model_copy(
            update=told.model_dump(exclude_unset=True) if told else {}
        )
        own = settings.of_related(name).model_copy(update={"input": options})
        schema = Schema(link.notations, link.options).overruled(own)
        links[name] = replace(link, notations=schema.columns, options=options)
    return replace(relations, links=links)


def main_schema(relations: Relations, settings: Settings) -> Schema:
    """It reads the main table's time."""
    time, notation = relations.time_column, relations.time_notation
    return Schema({time: notation} if time and notation else {}, settings.input).overruled(settings)


def files(relations: Relations, name: str, data: str) -> list[DataFile]:
    names = relations.columns_of(name)
    parts = [
        part.knowing(names) for part in table_files.find(data, relations.links[name].options, names)
    ]
    for part in parts:
        part.require(names, f"which the model reads from the related table {name}")
    return parts
