"""Opens a file of users, whichever format it has."""

import io
from collections.abc import Iterator
from itertools import chain
from typing import Any, BinaryIO

from tidings.model.codec import from_json
from tidings.model.errors import InvalidError, TidingsError
from tidings.model.limits import check_data
from tidings.model.user_record import UserRecord
from tidings.userfiles.cells import DateOrder
from tidings.userfiles.columns import WHO_AND_CHOICES, BadRow, Column
from tidings.userfiles.lines import check_decoded, encoding_of, numbered_lines
from tidings.userfiles.table import Table

Row = tuple[int, UserRecord | dict[str, Any] | BadRow]
"""The line on which it starts, and its record or what is wrong with it."""


class UserFile:
    """Raises TidingsError for a file that cannot be read in just one way. `file` must be seekable."""

    def __init__(
        self, file: BinaryIO, *, encoding: str | None = None, dates: DateOrder | None = None
    ) -> None:
        self.encoding = encoding or encoding_of(file)
        try:
            self._text = io.TextIOWrapper(file, self.encoding, errors="surrogateescape", newline="")
        except LookupError:
            raise InvalidError("--encoding", f"{encoding!r} is not an encoding. Try cp1250.") from None
        lines = numbered_lines(self._text)
        number, first = next(((n, line) for n, line in lines if line.strip()), (0, ""))
        if not first:
            raise InvalidError(None, "the file is empty.")
        lines = chain([(number, first.removeprefix("\ufeff"))], lines)
        self.columns: list[Column] = []
        self.rows: Iterator[Row]
        start = "".join(first.removeprefix("\ufeff").split())
        if start in ("[", "{", "[]") or start.startswith("[{"):
            raise InvalidError(None, "this is JSON, not JSON Lines. Put one user on each line: jq -c '.[]'")
        if start.startswith("{"):
            self.rows = _json_rows(lines)
        else:
            table = Table(lines, dates)
            self.columns = list(filter(None, table.header.columns))
            self.rows = iter(table)


def _json_rows(lines: Iterator[tuple[int, str]]) -> Iterator[Row]:
    for number, line in lines:
        try:
            check_decoded(line)
            if line.strip():
                yield number, from_json(line, UserRecord)
        except TidingsError as refusal:
            yield number, BadRow(refusal, _remains(line))


def _remains(line: str) -> dict[str, Any]:
    try:
        fields = from_json(line.encode(errors="replace"), dict[str, Any])
        remains = {name: fields[name] for name in WHO_AND_CHOICES if name in fields}
        check_data(remains, "")  # Or it could get its whole batch refused.
    except TidingsError:
        return {}
    return remains
