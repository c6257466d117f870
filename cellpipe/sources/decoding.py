"""From a file's bytes to its text."""

import codecs
import csv
import io
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa

from cellpipe import storage
from cellpipe.errors import CellpipeError
from cellpipe.sources.parts import Part

MAX_ROW_BYTES = 2**22
# Those of Windows, each with its odds. On a few words, chardet favours the rarer ones too much.
_CODE_PAGES = {"cp1252": 3} | dict.fromkeys(
    [*(f"cp125{n}" for n in "0134567"), "cp932", "cp949", "gb18030", "big5hkscs"], 1
)


def blocks(part: Part, setting: str = "utf-8") -> Iterator[tuple[str, str]]:
    """(encoding, text). The first block that is more than ASCII settles the encoding."""
    encoding, decoder = "utf-8", None
    with explained(part), io.BufferedReader(storage.open_stream(part.uri)) as stream:
        while block := stream.read(MAX_ROW_BYTES) + stream.readline(MAX_ROW_BYTES):
            if not decoder and (not block.isascii() or b"\0" in block):
                encoding = _encoding(block, setting)
                decoder = codecs.getincrementaldecoder(encoding)()
            yield encoding, (decoder.decode(block) if decoder else block.decode())


def _encoding(block: bytes, setting: str) -> str:
    """Unicode shows in the bytes. The setting, which may be training's, names a code page."""
    import chardet  # Training and serving import this package without it.

    if (unicode := json.detect_encoding(block)) != "utf-8":
        return unicode.removesuffix("-sig")
    valid = block.decode("utf-8", "ignore")
    faults = len(block) - len(valid.encode())
    is_wide = setting.startswith(("utf-16", "utf-32"))
    if b"\0" in block and (is_wide or setting == "utf-8"):
        return setting
    # A few faults are damage, which decoding will report, and no reason to garble all the rest.
    if faults <= (len(valid.encode()) - len(valid)) // 2:
        return "utf-8"
    if setting != "utf-8" and not is_wide:
        return setting
    cells = dict.fromkeys(cell for cell in re.split(rb'[,;\t"\r\n]', block) if not cell.isascii())
    guesses = chardet.detect_all(
        b" ".join(cells) + b" ",
        ignore_threshold=True,
        include_encodings=_CODE_PAGES,
        compat_names=False,
    )
    odds = {one["encoding"]: one["confidence"] for one in guesses}
    return max(_CODE_PAGES, key=lambda name: _CODE_PAGES[name] * odds.get(name, 0))


@contextmanager
def explained(part: Part) -> Iterator[None]:
    try:
        yield
    except (UnicodeError, csv.Error, pa.ArrowInvalid, OSError) as error:
        reason = str(error)
        if isinstance(error, UnicodeError):
            reason = (
                "it is neither text in one encoding nor another format that cellpipe reads. "
                "Save it as UTF-8, or name its encoding, as in --set input.encoding=cp1252."
            )
        elif "straddl" in reason or isinstance(error, csv.Error):
            reason = "it has an unclosed quote, or a row above the limit of 4 MiB."
        elif "Expected" in reason:
            reason += ". Mend that row, or set input.separator or input.skip_rows."
        raise CellpipeError(f"{part.source} cannot be read: {reason}") from None
