"""Detects a file's encoding, and reads it as numbered lines of text."""

import io
import re
from collections.abc import Iterator
from functools import partial
from itertools import filterfalse
from typing import BinaryIO

import chardet

from tidings.model.errors import InvalidError, LimitError

LONGEST_ROW = 1024 * 1024

_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_BLOCK_BYTES = 128 * 1024
_LONGEST_CHARACTER = 4
_UNDECODED = re.compile("[\udc80-\udcff]")


def encoding_of(file: BinaryIO) -> str:
    # A long list may be plain ASCII for megabytes, which says nothing about the rest.
    sample = next(filterfalse(bytes.isascii, iter(partial(file.read, _BLOCK_BYTES), b"")), None)
    if sample:
        sample += file.read(_LONGEST_CHARACTER)  # The block may end inside its only accent.
    file.seek(0)
    encoding = chardet.detect(sample or file.read(_BLOCK_BYTES), include_encodings=_ENCODINGS)["encoding"]
    file.seek(0)
    if encoding is None:
        raise InvalidError(None, "this is not a text file. Save it as CSV or JSON Lines.")
    return encoding


def numbered_lines(text: io.TextIOWrapper) -> Iterator[tuple[int, str]]:
    number = 0
    try:
        for number, line in enumerate(iter(partial(text.readline, LONGEST_ROW + 1), ""), 1):
            if len(line) > LONGEST_ROW:
                raise LimitError(f"line {number}", "row_size", "a row may be at most 1 MB long.")
            yield number, line
    except UnicodeError:
        raise InvalidError(f"after line {number}", f"the file is not valid {text.encoding}.") from None


def check_decoded(text: str) -> None:
    if not text.isascii() and _UNDECODED.search(text):
        raise InvalidError(
            None, "this row is in another encoding. Save the file as UTF-8, or pass --encoding."
        )
