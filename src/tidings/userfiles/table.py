"""Reads CSV as spreadsheets save it and as people type it."""

import csv
import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any

from msgspec import Struct

from tidings.model.errors import InvalidError, TidingsError
from tidings.userfiles.cells import TOTALS_LABEL, DateOrder
from tidings.userfiles.columns import BadRow, Header, finds_users, is_known
from tidings.userfiles.consent_scan import Cell
from tidings.userfiles.lines import LONGEST_ROW, check_decoded

_SEPARATORS = ",;\t|"
_ANY_SEPARATOR = re.compile(f"[{_SEPARATORS}]")
_LINES_TO_HEADER = 50
_DECLARED_SEPARATOR = re.compile(r'"?sep=(.)"?[,;\t]*', re.IGNORECASE)


class BrokenRow(Struct):
    """A row whose text cannot be assigned to the columns."""

    line: int
    text: str
    problem: TidingsError


class Table:
    """A CSV file. Iterating gives each row's first line, with its record or what is wrong with it."""

    def __init__(self, lines: Iterator[tuple[int, str]], dates: DateOrder | None) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), LONGEST_ROW))
        top = list(islice(lines, _LINES_TO_HEADER))
        start, self._separator = _find_header(top)
        self.heading = [line for _, line in top[:start]]
        """The lines above the header."""
        self._lines = lines
        self._ahead = deque(top[start:])
        self._rows = self._split()
        number, titles = next(self._rows)
        try:
            if isinstance(titles, BrokenRow):
                raise titles.problem
            check_decoded("".join(titles))
            # Spreadsheets separate by commas only where decimals take a point.
            self.header = Header(titles, dates, decimal_point=self._separator == ",")
        except TidingsError as error:
            raise InvalidError(f"line {number}", error.detail) from None

    def __iter__(self) -> Iterator[tuple[int, dict[str, Any] | BadRow]]:
        for number, row in self._rows:
            try:
                if isinstance(row, BrokenRow):
                    raise row.problem
                if record := self._record(row):
                    yield number, record
            except TidingsError as refusal:
                yield number, BadRow(refusal, self.header.remains(row) if isinstance(row, list) else {})

    def attribute_cells(self, on_broken: Callable[[BrokenRow], None]) -> Iterator[Cell]:
        """Returns the attributes' cells. This uses up the rows, as iterating does."""
        return self.header.attribute_cells(self._whole_rows(on_broken))

    def _whole_rows(self, on_broken: Callable[[BrokenRow], None]) -> Iterator[tuple[int, list[str]]]:
        for number, row in self._rows:
            if isinstance(row, BrokenRow):
                on_broken(row)
            elif row != self.header.titles:
                try:
                    self.header.check_width(row)
                    if len(row) == 1 and not row[0].startswith("#") and _ANY_SEPARATOR.search(row[0]):
                        self._record(row)  # It may be parted by another separator.
                except TidingsError as problem:
                    on_broken(BrokenRow(number, self._separator.join(row), problem))
                else:
                    yield number, row

    def _record(self, row: list[str]) -> dict[str, Any] | None:
        text, titles = "".join(row), self.header.titles
        if row == titles or not text.strip():
            return None
        if text == row[0] and len(titles) > 1:
            if text.startswith("#"):
                return None
            if len(row) == 1 and (_ANY_SEPARATOR.search(text) or "@" not in text):
                detail = f"this row is not parted by {self._separator!r}, as the header is."
                raise InvalidError(None, detail)
        if TOTALS_LABEL.fullmatch(row[0]) and "@" not in text:
            raise InvalidError(None, "this looks like a row of totals, not a user.")
        check_decoded(text)
        return self.header.record(row)

    def _split(self) -> Iterator[tuple[int, list[str] | BrokenRow]]:
        taken: list[tuple[int, str]] = []

        def feed() -> Iterator[str]:
            size = 0
            while line := self._ahead.popleft() if self._ahead else next(self._lines, None):
                size = len(line[1]) + (size if taken else 0)
                taken.append(line)
                if size > LONGEST_ROW:
                    return
                yield line[1]

        while True:
            try:
                for row in csv.reader(feed(), delimiter=self._separator, skipinitialspace=True, strict=True):
                    yield taken[0][0], row
                    taken.clear()
                return
            except csv.Error:
                # An open quote has swallowed the lines after it, which may be good rows.
                problem = InvalidError(None, 'a quote is not closed, or text follows it. Write " as "".')
                yield taken[0][0], BrokenRow(*taken[0], problem)
                self._ahead.extendleft(reversed(taken[1:]))
                taken.clear()


def _find_header(lines: Sequence[tuple[int, str]]) -> tuple[int, str]:
    """Returns the header's index and separator.

    The header is the first line that names a column by which users are found.
    """
    declared = _DECLARED_SEPARATOR.fullmatch(lines[0][1].rstrip("\r\n")) if lines else None
    lone_word = None
    for index, (number, line) in enumerate(lines):
        readings = {}
        for separator in declared[1] if declared else _SEPARATORS:
            titles = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            if any(map(finds_users, titles)):
                readings[separator] = [title for title in titles if title.strip()], len(titles)
        if not readings:
            continue
        separator = max(readings, key=lambda each: (readings[each][1] > 1, len(readings[each][0])))
        titles, _ = readings[separator]
        if rivals := [each for each in readings if each != separator and readings[each][1] > 1]:
            detail = f"the header is parted by both {separator!r} and {rivals[0]!r}. Use one separator."
            raise InvalidError(f"line {number}", detail)
        if len(titles) == 1:
            lone_word = lone_word or (index, separator)  # A list of one column, or a title such as "Email".
        elif not lone_word or sum(map(is_known, titles)) > 1:
            return index, separator
    if lone_word:
        return lone_word
    raise InvalidError(
        None,
        f"found no header in the first {_LINES_TO_HEADER} lines. "
        "The row above the users must name their columns, with id, email or phone among them. "
        "In JSON Lines, the first line is a user.",
    )
