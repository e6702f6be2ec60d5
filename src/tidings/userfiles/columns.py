"""Reads a table's header, and turns each of its rows into a record."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from difflib import get_close_matches
from functools import partial
from typing import Any, Literal

from msgspec import Struct

from tidings.model.category import MARKETING
from tidings.model.errors import InvalidError, TidingsError
from tidings.userfiles import cells
from tidings.userfiles.cells import DateOrder
from tidings.userfiles.consent import ConsentReader, FileHints
from tidings.userfiles.consent_names import Role, read_name
from tidings.userfiles.consent_scan import Cell

# By the column's own name, then what else people call it. Case, spaces and punctuation do not count.
_SPELLINGS = {
    "id": "userid externalid",
    "name": "fullname displayname",
    "email": "emailaddress mail",
    "phone": "phonenumber mobile mobilenumber mobilephone telephone tel",
    "timezone": "tz zone",
    "locale": "language lang",
    "topics": "topic",
    "attributes": "",
    "addresses": "",
    "devices": "",
    "choices": "",
    "quiet_hours": "",
    "plain_attributes": "",
    "consent_at": "consentdate consentedat",
    "consent_source": "",
}
_FIELDS = {each: name for name, rest in _SPELLINGS.items() for each in (name.replace("_", ""), *rest.split())}
_GROUPS = ("attributes", "addresses", "devices", "channels", "categories")
_JSON_FIELDS = ("attributes", "addresses", "devices", "choices", "quiet_hours")
_LIST_FIELDS = ("topics", "plain_attributes")
_CONSENT_FIELDS = ("consent_at", "consent_source")
WHO_AND_CHOICES = ("id", "email", "phone", "addresses", "choices")
_KEPT_OF_A_BAD_ROW = (
    *WHO_AND_CHOICES,
    "channels",
    "categories",
    "consent",
    "answers",
    "attributes",
    "topics",
    "plain_attributes",
)
_CONSENT_MEANINGS = ("unsubscribed", "categories.", "channels.", "choices")
_CONSENT_SPELLINGS = ("marketing", "consent", "subscribed", "unsubscribed", "optedout", "acceptsmarketing")
_TYPED = re.compile(r"(.*?)\s*:\s*(text|number|boolean|date|json)", re.IGNORECASE | re.DOTALL)


class BadRow(Struct):
    problem: TidingsError
    remains: dict[str, Any] = {}
    """What could be read of the row, which may hold an opt-out."""


class Column(Struct, frozen=True):
    title: str
    group: Literal["", "attributes", "addresses", "devices", "channels", "categories", "consent", "answers"]
    """`answers` are the columns that their names show to be about consent, such as `SMS opt-out`."""
    key: str
    read: Callable[[str], Any] = str

    @property
    def meaning(self) -> str:
        return self.key if self.group in ("", "consent") else f"{self.group}.{self.key}"


def is_known(title: str) -> bool:
    return _squeezed(title) in _FIELDS or _grouped(title) is not None or read_name(title).is_consent


def finds_users(title: str) -> bool:
    grouped = _grouped(title)
    return grouped[0] == "addresses" if grouped else _FIELDS.get(_squeezed(title)) in ("id", "email", "phone")


class Header:
    """The columns of a table, with what each one means."""

    def __init__(self, titles: Sequence[str], dates: DateOrder | None, *, decimal_point: bool) -> None:
        """Raises InvalidError if it can be read in more than one way."""
        self.titles = list(titles)
        self.columns = [
            _column(title.strip(), dates, decimal_point) if title.strip() else None for title in titles
        ]
        self.hints = FileHints(
            dates, titles={each.key: each.title for each in self._consent_candidates().values()}
        )
        seen: dict[str, Column] = {}
        for column in filter(None, self.columns):
            if column.group != "answers" and (first := seen.setdefault(column.meaning, column)) is not column:
                raise _given_twice(first, column)

    def meanings(self) -> dict[str, str]:
        """Returns what each column is taken for, by its title."""
        return {column.title: self._meaning(column) for column in filter(None, self.columns)}

    def speaks_of_consent(self) -> bool:
        return any(each.startswith(_CONSENT_MEANINGS) for each in self.meanings().values())

    def may_hold_opt_outs(self) -> bool:
        roles = {read_name(each.key).role for each in self._consent_candidates().values()}
        return self.speaks_of_consent() or bool(roles - {Role.NONE, Role.OTHER_SUBJECT, Role.DESCRIPTION})

    def check_width(self, row: Sequence[str]) -> None:
        if len(row) > len(self.columns) and any(map(str.strip, row[len(self.columns) :])):
            raise _stray_cell(len(self.columns))

    def attribute_cells(self, rows: Iterable[tuple[int, Sequence[str]]]) -> Iterator[Cell]:
        """Yields the attributes' cells, which the scan for consent must see."""
        keys = {i: each.key for i, each in self._consent_candidates().items() if each.group == "attributes"}
        marks = [i for i, each in enumerate(self.columns) if each and each.meaning == "plain_attributes"]
        for line, row in rows:
            plain = []
            if marks and marks[0] < len(row):
                with suppress(ValueError):
                    plain = cells.listed(row[marks[0]].strip())
            for position, key in keys.items():
                if position < len(row) and (text := cells.unguarded(row[position])) and key not in plain:
                    yield line, key, text

    def record(self, row: Sequence[str]) -> dict[str, Any]:
        """Returns the row in the shape of a `UserRecord`. Raises InvalidError."""
        self.check_width(row)
        values = []
        for position, (column, cell) in enumerate(zip(self.columns, row, strict=False)):
            if (text := cells.unguarded(cell)) is None:
                continue
            if column is None:
                raise _stray_cell(position)
            values.append((column, _read(column, cell, text)))
        record, problem = self._assembled(values)
        if problem:
            raise problem
        return record

    def remains(self, row: Sequence[str]) -> dict[str, Any]:
        """Returns whom a refused row is about and their choices, as far as they can be read."""
        if any(map(str.strip, row[len(self.columns) :])):
            return {}  # Its cells may have slipped under other columns.
        values = []
        for column, cell in zip(self.columns, row, strict=False):
            text = cells.unguarded(cell.encode(errors="replace").decode())
            if text and column and (column.group or column.key) in _KEPT_OF_A_BAD_ROW:
                try:
                    value = _read(column, cell, text)
                    self._assembled([(column, value)])
                    values.append((column, value))
                except InvalidError:
                    if column.group == "attributes":
                        values.append((column, text))
        record, _ = self._assembled(values)
        return {name: record[name] for name in WHO_AND_CHOICES if name in record}

    def _assembled(self, values: list[tuple[Column, Any]]) -> tuple[dict[str, Any], InvalidError | None]:
        """Returns the record, and what is unclear about its consent. Raises InvalidError for other faults."""
        record: dict[str, Any] = {}
        groups: dict[str, dict[str, Any]] = {}
        answers = []
        for column, value in values:
            if column.group == "answers":
                answers.append((column.key, value))
            elif column.group:
                groups.setdefault(column.group, {})[column.key] = value
            else:
                record[column.key] = value
        consent = groups.get("consent", {})
        if groups:
            _add_groups(record, groups)
        if not (answers or record.get("attributes") or record.get("topics")):
            return record, None

        reader = ConsentReader(self.hints, consent.get("consent_at"))
        for name, text in answers:
            reader.read(name, text)
        plain = [str(each) for each in _so_far(record, "plain_attributes", list)]
        if record.get("topics"):
            record["topics"] = reader.sift_topics(record["topics"], plain)
        if record.get("attributes"):
            record["attributes"] = reader.sift(_so_far(record, "attributes", dict), plain)
            if reader.plain:
                record["plain_attributes"] = plain + reader.plain
        if answers or not reader.found_nothing:
            own = _so_far(record, "choices", list)
            said_no = any(isinstance(each, dict) and each.get("allowed") is False for each in own)
            record["choices"] = own + reader.choices(
                consent.get("consent_source", "import"), beside_opt_out=said_no
            )
        return record, reader.problem

    def _consent_candidates(self) -> dict[int, Column]:
        """Returns the columns that are read for consent, by position."""
        return {
            i: each for i, each in enumerate(self.columns) if each and each.group in ("attributes", "answers")
        }

    def _meaning(self, column: Column) -> str:
        if column.group not in ("attributes", "answers"):
            return column.meaning
        name = read_name(column.key)
        channel = f".{name.channels[0]}" if len(name.channels) == 1 and name.channels[0] else ""
        if name.role is Role.OPT_OUT and name.is_consent:
            return f"unsubscribed{'_at' if name.is_date else ''}{channel}"
        if name.is_consent or (name.role is Role.STATUS and column.key in self.hints.about_consent):
            return f"categories.{MARKETING}{channel}"
        if column.key in self.hints.about_consent:
            return f"unsubscribed or {column.meaning}"
        return column.meaning


def _read(column: Column, cell: str, text: str) -> Any:
    try:
        if column.key == "id" and not column.group and cells.MANGLED_ID.fullmatch(cell.strip()):
            raise ValueError(f"a spreadsheet has made {text} of it. Format the column as text.")
        return column.read(text)
    except ValueError as error:
        raise InvalidError(column.title, str(error)) from None


def _given_twice(first: Column, second: Column) -> InvalidError:
    detail = f"the columns {first.title!r} and {second.title!r} both give {second.meaning}."
    # Removing one of these could remove an opt-out.
    if second.group == "attributes":
        return InvalidError(None, f"{detail} Put a 2 after the name of one.")
    if second.group in ("channels", "categories") or second.key in ("choices", "attributes"):
        return InvalidError(None, f"{detail} Merge them into one, keeping every no.")
    return InvalidError(None, f"{detail} Remove one, or name it attributes.something.")


def _stray_cell(position: int) -> InvalidError:
    detail = (
        f"column {position + 1} has no name. Name it, or put quotes around a value that holds the separator."
    )
    return InvalidError(None, detail)


def _add_groups(record: dict[str, Any], groups: dict[str, dict[str, Any]]) -> None:
    for name in ("attributes", "addresses"):
        if name in groups:
            record[name] = _so_far(record, name, dict) | groups.pop(name)
    if by_platform := groups.pop("devices", None):
        record["devices"] = _so_far(record, "devices", list) + [
            {"platform": platform, "token": token} for platform, each in by_platform.items() for token in each
        ]
    if groups:
        record["choices"] = _so_far(record, "choices", list) + _choices(groups)


def _so_far(record: dict[str, Any], name: str, kind: type) -> Any:
    if not isinstance(value := record.get(name) or kind(), kind):
        raise InvalidError(name, f"must be a JSON {'object' if kind is dict else 'array'}.")
    return value


def _choices(groups: dict[str, dict[str, Any]]) -> list[dict[str, Any]]:
    consent = groups.get("consent", {})
    source = {"source": consent.get("consent_source", "import")}
    dated = source | {"changed_at": consent.get("consent_at")}
    choices = [{"channel": name, "allowed": yes, **dated} for name, yes in groups.get("channels", {}).items()]
    for key, allowed in groups.get("categories", {}).items():
        category, _, channel = key.partition(".")
        choices.append({"category": category, "channel": channel or None, "allowed": allowed, **dated})
    return choices


def _column(title: str, dates: DateOrder | None, decimal_point: bool) -> Column:
    moment = partial(cells.moment, order=dates)
    field, grouped = _FIELDS.get(_squeezed(title)), _grouped(title)
    if grouped and grouped[0] != "attributes":
        group, key = grouped[0], grouped[1].lower()
        readers: dict[str, Callable[[str], Any]] = {"addresses": str, "devices": cells.listed}
        return Column(title, group, key, readers.get(group, cells.yes_or_no))
    if field in _CONSENT_FIELDS:
        return Column(title, "consent", field, moment if field == "consent_at" else str)
    if field:
        read = cells.json_value if field in _JSON_FIELDS else cells.listed if field in _LIST_FIELDS else str
        return Column(title, "", field, read)

    name = grouped[1] if grouped else title
    name, kind = typed.groups() if (typed := _TYPED.fullmatch(name)) else (name, "")
    if not grouped:
        _refuse_if_doubtful(title, name)
        if read_name(name).is_consent:
            return Column(title, "answers", name)
    if not title.startswith("attributes."):
        name = _snake_case(name)
    readers = {
        "text": str,
        "": partial(cells.natural, decimal_point=decimal_point),
        "number": partial(cells.number, decimal_point=decimal_point),
        "boolean": cells.yes_or_no,
        "date": lambda text: moment(text).isoformat().removesuffix("T00:00:00+00:00"),
        "json": cells.json_value,
    }
    return Column(title, "attributes", name, readers[kind.lower()])


def _refuse_if_doubtful(title: str, name: str) -> None:
    """Refuses a title that looks like a misspelt field, which would silently become an attribute."""
    if "@" in title:
        raise InvalidError(None, f"{title!r:.60} is an address, not the name of a column.")
    if read_name(name).role in (Role.OPT_OUT, Role.OPT_IN, Role.STATUS, Role.UNCLEAR):
        return
    squeezed, spellings = _squeezed(name), [*_FIELDS, *(_CONSENT_SPELLINGS if name.isalpha() else ())]
    near = get_close_matches(squeezed[:100], spellings, n=1, cutoff=0.9)
    if near := near or [each for each in spellings if len(each) > 4 and sorted(each) == sorted(squeezed)]:
        detail = f"is the column {title!r:.60} meant to be {_FIELDS.get(near[0], near[0])!r}?"
        if near[0] in _FIELDS and _FIELDS[near[0]] != "choices":
            detail += f" To keep it as an attribute, name it attributes.{_snake_case(name)}."
        raise InvalidError(None, detail)


def _grouped(title: str) -> tuple[Any, str] | None:
    group, _, key = title.strip().partition(".")
    group = group.strip().lower()
    return (group, key.strip()) if group in _GROUPS and key.strip() else None


def _squeezed(title: str) -> str:
    return re.sub(r"[\s_.?*#\ufeff-]+|:\s*$", "", title.lower())


def _snake_case(name: str) -> str:
    return re.sub(r"[\W_]+", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()).strip("_") or name
