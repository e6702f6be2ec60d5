"""Opens a file of users, whichever format it has."""

import io
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain
from typing import Any, BinaryIO

from msgspec import Struct

from tidings.model.codec import from_json
from tidings.model.errors import InvalidError, TidingsError
from tidings.model.features.imports import UserRecord
from tidings.model.limits import check_data
from tidings.userfiles.cells import DateOrder
from tidings.userfiles.columns import WHO_AND_CHOICES, BadRow
from tidings.userfiles.consent import FileHints
from tidings.userfiles.consent_records import opt_outs_in, with_consent_read
from tidings.userfiles.consent_scan import Cell, check_heading, may_hold_an_opt_out, scan_for_hints
from tidings.userfiles.lines import check_decoded, encoding_of, numbered_lines
from tidings.userfiles.table import BrokenRow, Table

Row = tuple[int, UserRecord | dict[str, Any] | BadRow]
"""The line on which a row starts, and its record or what is wrong with it."""


class UserFile:
    """A file of users, in CSV or JSON Lines.

    Raises TidingsError for a file that cannot be read in just one way. `file` must be seekable.
    """

    def __init__(
        self, file: BinaryIO, *, name: str = "", encoding: str | None = None, dates: DateOrder | None = None
    ) -> None:
        self.encoding = encoding or encoding_of(file)
        try:
            self._text = io.TextIOWrapper(file, self.encoding, errors="surrogateescape", newline="")
        except LookupError:
            raise InvalidError("--encoding", f"{encoding!r} is not an encoding. Try cp1250.") from None
        self.columns: dict[str, str] = {}
        """What each column is taken for, by its title."""
        self.rows: Iterator[Row]
        start = "".join(next(self._lines())[1].split())
        if start in ("[", "{", "[]") or start.startswith("[{"):
            raise InvalidError(None, "this is JSON, not JSON Lines. Put one user on each line: jq -c '.[]'")
        broken = _BrokenRows()
        if start.startswith("{"):
            hints = scan_for_hints(_while_readable(_json_cells(self._lines(), broken.add)), dates, {})
            broken.check(any_counts=False)
            self.rows = _json_rows(self._lines(), hints)
            return
        first_pass = Table(self._lines(), dates)
        cells = _while_readable(first_pass.attribute_cells(broken.add))
        hints = scan_for_hints(cells, dates, first_pass.header.hints.titles)
        table = Table(self._lines(), dates)
        table.header.hints = hints
        broken.check(any_counts=table.header.may_hold_opt_outs())
        if not table.header.speaks_of_consent():
            for heading in (name, *table.heading):
                check_heading(heading)
        self.columns = table.header.meanings()
        self.rows = iter(table)

    def _lines(self) -> Iterator[tuple[int, str]]:
        """Returns the lines from the start again, beginning with the first that is not empty."""
        self._text.seek(0)
        lines = numbered_lines(self._text)
        number, first = next(((n, line) for n, line in lines if line.strip()), (0, ""))
        if not first:
            raise InvalidError(None, "the file is empty.")
        return chain([(number, first.removeprefix("\ufeff"))], lines)


class _BrokenRows:
    """Notes the rows that cannot be split into cells.

    Nobody can tell whose opt-out such a row holds. Skipping it would lose that, so the file is refused.
    """

    def __init__(self) -> None:
        self._first: BrokenRow | None = None
        self._first_like_opt_out: BrokenRow | None = None

    def add(self, row: BrokenRow) -> None:
        self._first = self._first or row
        if not self._first_like_opt_out and may_hold_an_opt_out(row.text):
            self._first_like_opt_out = row

    def check(self, *, any_counts: bool) -> None:
        """Refuses the file if a broken row may hold an opt-out.

        With `any_counts`, every broken row may, because the file has a column for opt-outs.
        """
        if row := self._first if any_counts else self._first_like_opt_out:
            detail = "This row may hold an opt-out, so nothing is imported until it is mended."
            cause = row.problem.detail.removesuffix(".")
            raise InvalidError(f"line {row.line}", f"{cause}. {detail}", code="unclear_consent")


def _while_readable(cells: Iterator[Cell]) -> Iterator[Cell]:
    """Yields cells up to the first unreadable line. The import will stop there too, and say why."""
    with suppress(TidingsError):
        yield from cells


class _Attributes(Struct):
    attributes: dict[str, Any] | None = None
    plain_attributes: list[str] | None = None


def _json_cells(lines: Iterator[tuple[int, str]], on_broken: Callable[[BrokenRow], None]) -> Iterator[Cell]:
    for number, line in lines:
        try:
            record = from_json(line.encode(errors="replace"), _Attributes)
        except TidingsError as problem:
            if not _fields_of(line):
                on_broken(BrokenRow(number, line, problem))
            continue
        plain = set(record.plain_attributes or ())
        for name, value in (record.attributes or {}).items():
            if name not in plain:
                yield number, name, value


def _json_rows(lines: Iterator[tuple[int, str]], hints: FileHints) -> Iterator[Row]:
    for number, line in lines:
        try:
            check_decoded(line)
            if line.strip():
                yield number, with_consent_read(from_json(line, UserRecord), hints)
        except TidingsError as refusal:
            yield number, BadRow(refusal, _remains(line, hints))


def _fields_of(line: str) -> dict[str, Any]:
    try:
        return from_json(line.encode(errors="replace"), dict[str, Any])
    except TidingsError:
        return {}


def _remains(line: str, hints: FileHints) -> dict[str, Any]:
    fields = _fields_of(line)
    try:
        remains = {name: fields[name] for name in WHO_AND_CHOICES if name in fields}
        check_data(remains, "")  # Or it could get its whole batch refused.
    except TidingsError:
        return {}
    if opt_outs := opt_outs_in(fields, hints):
        remains["choices"] = opt_outs + (own if isinstance(own := remains.get("choices"), list) else [])
    return remains
