"""The folder that successive runs on one machine share: the MLflow store, and work folders."""

import os
from pathlib import Path


def home() -> Path:
    return Path(os.environ.get("CELLPIPE_HOME") or "~/.cellpipe").expanduser().resolve()
