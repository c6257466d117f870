"""From a file's bytes to its lines."""

import codecs
import io
from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa

from cellpipe import storage
from cellpipe.errors import CellpipeError
from cellpipe.sources.parts import Part

MAX_ROW_BYTES = 2**22
_MOST_BLANK_LINES = 1000
_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


def marked_encoding(start: bytes) -> str | None:
    """What a byte-order mark says."""
    return next((name for mark, name in _MARKS.items() if start.startswith(mark)), None)


def encoding_of(part: Part, setting: str) -> str:
    """The setting, unless the file is plainly in another: a model applies its own to any file."""
    if part.is_sheet:
        return "utf-8"
    with explained(part, setting), storage.open_stream(part.uri) as stream:
        block = stream.read(2**16)
        if marked := marked_encoding(block):
            return marked
        is_wide = setting.startswith(("utf-16", "utf-32"))
        if is_wide:
            return setting if b"\0" in block else "utf-8"
        if b"\0\n\0" in block or b"\0\r\0" in block:
            raise CellpipeError(
                f"{part.source} is no {setting} text. If it is UTF-16 without a byte-order mark, "
                "set input.encoding=utf-16-le."
            )
        if setting == "utf-8":
            return setting
        # Text in another encoding is next to never valid UTF-8, unless it is all ASCII.
        decoder, is_ascii = codecs.getincrementaldecoder("utf-8")(), True
        try:
            while block:
                is_ascii &= decoder.decode(block).isascii()
                block = stream.read(2**20)
            decoder.decode(b"", final=True)
        except UnicodeError:
            return setting
        return setting if is_ascii else "utf-8"


@contextmanager
def opened(part: Part, encoding: str, newline: str | None = None) -> Iterator[io.TextIOWrapper]:
    with explained(part, encoding), storage.open_stream(part.uri) as stream:
        codec = "utf-8-sig" if encoding == "utf-8" else encoding
        yield io.TextIOWrapper(stream, codec, newline=newline)


def lines(part: Part, text: io.TextIOWrapper) -> Iterator[str]:
    while line := text.readline(MAX_ROW_BYTES):
        if len(line) == MAX_ROW_BYTES:
            raise CellpipeError(f"{part.source} has a row above the limit of 4 MiB.")
        yield line


def head(part: Part, encoding: str, count: int) -> list[str]:
    """The first lines, ending outside any quoted cell if they can. Blank ones do not count."""
    first: list[str] = []
    quotes = blank = 0
    with opened(part, encoding) as text:
        for line in lines(part, text):
            first.append(line)
            quotes += line.count('"')
            blank += blank < _MOST_BLANK_LINES and not line.strip(" \n,;\t")
            if len(first) - blank >= (50 * count if quotes % 2 else count):
                break
    return first


@contextmanager
def explained(part: Part, encoding: str) -> Iterator[None]:
    try:
        yield
    except CellpipeError:
        raise
    except (UnicodeError, pa.ArrowInvalid, OSError) as error:
        if isinstance(error, UnicodeError) or "UTF8" in str(error):
            reason = (
                f"it is neither {encoding} text nor another format that cellpipe reads. "
                "Name its encoding, as in --set input.encoding=cp1252."
            )
        elif "straddl" in str(error):
            reason = "it has an unclosed quote, or a row above the limit of 4 MiB."
        else:
            reason = str(error)
        raise CellpipeError(f"{part.source} cannot be read: {reason}") from None
