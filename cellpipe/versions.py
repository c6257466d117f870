"""The package's version, and the format number that every stored file carries."""

from importlib import metadata

from cellpipe.errors import CellpipeError

FORMAT = 1


def version() -> str:
    return metadata.version("cellpipe")


def check_format(number: object, name: str) -> None:
    if str(number) != str(FORMAT):
        raise CellpipeError(
            f"{name} has format {number}, and this version reads format {FORMAT}. Upgrade cellpipe."
        )
