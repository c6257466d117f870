"""The code that a registered model carries: MLflow's script, and the modules that it imports.

MLflow puts that code first on Python's path. So it lies in a package named after its content,
which hides neither the installed library nor the code of another release.
"""

import ast
import re
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

import cellpipe
import cellpipe_serving
from cellpipe import storage

NEEDS = ["numpy", "onnx", "onnxruntime", "pandas", "pyarrow", "pydantic", "pyyaml"]
_FOLDERS = {one.__name__: Path(one.__path__[0]).parent for one in (cellpipe, cellpipe_serving)}
_SCRIPT = "cellpipe_serving/mlflow_model.py"
_OWN_IMPORT = re.compile(rf"^( *from )(?=({'|'.join(_FOLDERS)})\b)", re.MULTILINE)


def requirements() -> list[str]:
    return [f"{name}=={metadata.version(name)}" for name in NEEDS]


def copy(folder: Path) -> tuple[Path, Path]:
    """Returns (the script, the package), both written in `folder`."""
    # The packages' own __init__ files serve the installed library alone.
    sources = {"__init__.py": ""} | {f"{name}/__init__.py": "" for name in _FOLDERS}
    waiting = [_SCRIPT]
    while waiting:
        if (file := waiting.pop()) not in sources and (path := _installed(file)):
            sources[file] = path.read_text(encoding="utf-8")
            waiting += _imported(sources[file])
    package = folder / f"_cellpipe_{storage.digest(sources)[:12]}"
    for file, source in sources.items():
        renamed = _OWN_IMPORT.sub(rf"\1{package.name}.", source)
        storage.write(str(package / file), renamed.encode())
    return (package / _SCRIPT).rename(folder / Path(_SCRIPT).name), package


def _installed(file: str) -> Path | None:
    folder = _FOLDERS.get(file.partition("/")[0])
    return folder / file if folder and (folder / file).is_file() else None


def _imported(source: str) -> Iterator[str]:
    """The files that `from a.b import c` may stand for, wherever in the source it is."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom):
            for one in node.names:
                parts = f"{node.module}.{one.name}".split(".")
                for end in range(2, len(parts) + 1):
                    stem = "/".join(parts[:end])
                    yield from (f"{stem}.py", f"{stem}/__init__.py")
