"""The run's folder. It is replaced only once the new model has been exported and measured."""

from cellpipe import settings, storage
from cellpipe.records import baseline, run_folder
from cellpipe_components.work import Work


def run_files(work: Work) -> dict[str, bytes]:
    exported = work.manifest("export")["files"]
    measured = [*work.manifest("evaluate")["files"], *baseline.FILES]
    return {
        **{name: storage.read(work.path("export", name)) for name in exported},
        "settings.yaml": settings.dump(work.request.settings).encode(),
        **{name: storage.read(work.path("evaluate", name)) for name in measured},
    }


def publish(work: Work) -> None:
    run_folder.write(work.out, run_files(work))
