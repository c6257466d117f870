"""The package's version, and the format number that each kind of stored file carries."""

import hashlib
from collections.abc import Callable
from functools import cache
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from cellpipe.errors import CellpipeError

T = TypeVar("T")


class Format(NamedTuple):
    """A kind of file. To change what it holds, add an upgrade, which raises its number.

    Upgrades work in memory, and the file stays as it is: the registry knows a model by its hash.
    """

    name: str
    upgrades: tuple[Callable[[Any], Any], ...] = ()
    """The first turns the content of format 1 into that of format 2, and so on."""

    @property
    def number(self) -> int:
        return 1 + len(self.upgrades)

    def upgraded(self, content: T, number: object, source: str) -> T:
        """The `content` of a file of format `number`, as this version would have written it."""
        known = [str(earlier) for earlier in range(1, self.number + 1)]
        if str(number) not in known:
            raise CellpipeError(
                f"{source} has format {number}, and this version reads {self.name} up to format "
                f"{self.number}. Upgrade cellpipe."
            )
        for upgrade in self.upgrades[known.index(str(number)) :]:
            content = upgrade(content)
        return content


WORK_FILE = Format("work files")
"""Those that only a step and its successors read. To change one, raise that step's revision."""


def version() -> str:
    return metadata.version("cellpipe")


@cache
def code() -> str:
    """The version and a hash of the installed source, since two builds may share a version."""
    hashed = hashlib.sha256()
    for part in ("", "_components", "_pipelines", "_serving", "_spark"):
        if (spec := find_spec(f"cellpipe{part}")) and spec.origin:
            for file in sorted(Path(spec.origin).parent.rglob("*.py")):
                hashed.update(file.read_bytes())
    return f"{version()}+{hashed.hexdigest()[:12]}"
