"""The run's folder. It is replaced only once the new model has been exported and measured."""

from cellpipe import settings, storage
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
    files = run_files(work)
    storage.remove(f"{work.out}/{MANIFEST}")
    for name, content in files.items():
        uri = f"{work.out}/{name}"
        if name == "model.onnx" and storage.info(uri).is_file and storage.read(uri) != content:
            storage.remove(f"{work.out}/{VERDICT_FILE}")
        storage.write(uri, content)
    storage.write_json(f"{work.out}/{MANIFEST}", {"version": version(), "files": list(files)})
