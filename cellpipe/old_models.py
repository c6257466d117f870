"""Lets a model that 0.1.0 or 0.2.0 registered load on its own code, beside this library.

Its copy of the code has the library's names, so its imports would find whichever came first.
Later models hold theirs under a name of their own, and need none of this.
"""

import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from typing import Any

# Those models' MLmodel files name it. MLflow calls its `_load_pyfunc` with the model's folder.
_LOADER = "mlflow.pyfunc.loaders.code_model"
_COPIED = ("cellpipe", "cellpipe_serving")


def keep_apart() -> None:
    """Wrap MLflow's loader, now or when it is imported: importing it here would take seconds."""
    if loader := sys.modules.get(_LOADER):
        _wrap(loader)
    else:
        sys.meta_path.insert(0, _WrappedOnImport)


class _WrappedOnImport(SourceFileLoader):
    @classmethod
    def find_spec(cls, name: str, path: Sequence[str] | None, _: Any = None) -> ModuleSpec | None:
        if name != _LOADER or not (spec := PathFinder.find_spec(name, path)):
            return None
        spec.loader = cls(name, str(spec.origin))
        return spec

    def exec_module(self, module: Any) -> None:
        super().exec_module(module)
        _wrap(module)


def _wrap(loader: Any) -> None:
    load: Callable[..., Any] = loader._load_pyfunc

    def load_apart(folder: str, *more: Any, **named: Any) -> Any:
        code = Path(folder, "code")
        if not (code.with_name("mlflow_model.py").exists() and (code / _COPIED[1]).exists()):
            return load(folder, *more, **named)
        installed = _forget_the_library()
        try:
            return load(folder, *more, **named)
        finally:
            _forget_the_library()  # The model holds on to the modules that it has imported.
            sys.modules.update(installed)
            sys.path[:] = [entry for entry in sys.path if Path(entry) != code]

    loader._load_pyfunc = load_apart


def _forget_the_library() -> dict[str, Any]:
    names = [name for name in list(sys.modules) if name.partition(".")[0] in _COPIED]
    return {name: sys.modules.pop(name) for name in names}
