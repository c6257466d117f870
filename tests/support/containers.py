"""One table in each format that cellpipe reads, and a way to see the rows that it finds."""

import sqlite3
import zipfile
from contextlib import closing

import numpy as np
import openpyxl
import pandas as pd

from cellpipe import settings
from cellpipe.sources import table_files
from cellpipe_components.work import locations
from helpers import clients


def accounts(rows=600):
    frame, random = clients(rows), np.random.default_rng(1)
    seen = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(10**7, size=rows), unit="s")
    return frame.assign(
        owner=random.random(rows) < 0.3 + 0.3 * frame.y,
        opened=(seen - pd.Timedelta(days=400)).date,
        seen=seen,
    )


def as_json(frame, **options):
    written = frame.astype({"opened": str, "seen": str})
    return written.to_json(orient="records", **options)


def rows_of(frame):
    return [list(frame), *frame.astype(object).where(frame.notna(), None).to_numpy().tolist()]


def workbook(path, **sheets):
    book = openpyxl.Workbook(write_only=True)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def zipped(path, members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method, compresslevel=1) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def database(path, **tables):
    with closing(sqlite3.connect(path)) as connection:
        for name, frame in tables.items():
            frame.to_sql(name, connection, index=False)
    return path


def found(data, folder, *assignments):
    options = settings.load("", assignments, label="y")
    staged = locations.as_files(locations.absolute(str(data)), options, f"{folder}/staged")
    return table_files.find(staged, options.input)


def read(data, folder, *assignments):
    """Each column's cells."""
    batches = [
        batch for file in found(data, folder, *assignments) for batch in file.batches(file.names)
    ]
    return {name: [c for b in batches for c in b[name].to_pylist()] for name in batches[0]}


def fingerprint(data):
    return locations.fingerprint(locations.absolute(str(data)), settings.Settings(label="y"))
