"""The run's folder. It is replaced only once the new model has been exported and measured."""

import posixpath

from cellpipe import settings, storage
from cellpipe.errors import CellpipeError
from cellpipe.versions import version
from cellpipe_components.work import MANIFEST, Work

VERDICT_FILE = "verdict.json"


def run_files(work: Work) -> dict[str, bytes]:
    measured = work.manifest("evaluate")["files"]
    return {
        "model.onnx": storage.read(work.path("export", "model.onnx")),
        "settings.yaml": settings.dump(work.settings).encode(),
        **{name: storage.read(work.path("evaluate", name)) for name in measured},
    }


def publish(work: Work) -> None:
    write(work.out, run_files(work))


def read(folder: str) -> dict[str, bytes]:
    if not storage.info(f"{folder}/{MANIFEST}").is_file:
        raise CellpipeError(f"{folder} is not a finished run's folder: it has no {MANIFEST}.")
    names = storage.read_json(f"{folder}/{MANIFEST}")["files"]
    return {name: storage.read(f"{folder}/{name}") for name in map(posixpath.basename, names)}


def write(folder: str, files: dict[str, bytes]) -> None:
    storage.remove(f"{folder}/{MANIFEST}")
    for name, content in files.items():
        uri = f"{folder}/{name}"
        if name == "model.onnx" and storage.info(uri).is_file and storage.read(uri) != content:
            storage.remove(f"{folder}/{VERDICT_FILE}")
        storage.write(uri, content)
    storage.write_json(f"{folder}/{MANIFEST}", {"version": version(), "files": list(files)})
