"""Related tables as people pass them: frames, or any source."""

import os
import tempfile
from collections.abc import Mapping
from typing import Any

import pandas as pd
import pyarrow as pa

from cellpipe import settings
from cellpipe.errors import CellpipeError, listing
from cellpipe.preparation import ingest
from cellpipe.preparation.table import Table
from cellpipe.sources import table_files
from cellpipe.values.schema import Schema
from cellpipe_components.notebook import frames
from cellpipe_components.work import aggregates
from cellpipe_serving.predictor import Predictor

Tables = Mapping[str, Any] | None


def places(tables: Tables, folder: str) -> dict[str, Any]:
    """As nested settings. A frame is written to the folder."""
    if not isinstance(tables, Mapping | None):
        raise CellpipeError('related must map names to tables, as in {"payments": frame}.')
    return {
        name: {
            "data": os.fspath(table)
            if isinstance(table, str | os.PathLike)
            else frames.write(frames.as_frame(table), {}, f"{folder}/related-{at}")
        }
        for at, (name, table) in enumerate((tables or {}).items())
    }


def with_aggregates(
    predictor: Predictor, frame: pd.DataFrame, tables: Tables, own: Mapping[str, Any] | None
) -> pd.DataFrame:
    """The estimator's `own` settings may give tables too, for aggregates that X lacks."""
    relations = predictor.inputs.relations
    names = [
        one.name
        for one in relations.aggregates
        if one.table in (tables or {}) or one.name not in frame
    ]
    if not names or not len(frame):
        return frame.assign(**dict.fromkeys(names, None))
    if absent := [name for name in relations.only(names).columns if name not in frame]:
        raise CellpipeError(f"X has no column {listing(absent)}, by which related tables are read.")
    relations = relations.only(names)
    with tempfile.TemporaryDirectory(prefix="cellpipe-") as folder:
        told = {
            name: {key: one[key] for key in ("data", "max_age") if key in one}
            for name, one in settings.nested(own or {}).get("related", {}).items()
        }
        base = {"label": "", "engine": "local", "related": told}
        given = settings.validate({"related": places(tables, folder)}, base)
        (file,) = table_files.find(
            frames.write(frame[relations.columns], {}, f"{folder}/X"), given.input
        )
        rows = Table(ingest.as_chunks([("data", file)], lambda _: [], folder), [], {}, {}, [])
        chunks = aggregates.added(relations, rows, given, folder).read_by(Schema()).chunks
        found = pa.concat_tables(pa.table(dict(chunk.read(names))) for chunk in chunks).to_pandas()
    return pd.concat(
        [frame.drop(columns=names, errors="ignore"), found.set_axis(frame.index)], axis=1
    )
