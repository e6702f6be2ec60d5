"""What a table's header means, and the record that each of its rows then makes."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from difflib import get_close_matches
from functools import partial
from typing import Any, Literal

from msgspec import Struct

from tidings.model.category import MARKETING
from tidings.model.errors import InvalidError, TidingsError
from tidings.userfiles import cells
from tidings.userfiles.cells import DateOrder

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
    "marketing": "consent marketingconsent subscribed optin optedin marketingoptin acceptsmarketing",
    "unsubscribed": "unsubscribe optout optedout marketingoptout",
    "unsubscribed_at": "unsubscribedate unsubscribedon optedoutat optoutdate",
    "consent_at": "consentdate consentedat optindate",
    "consent_source": "",
}
_FIELDS = {each: name for name, rest in _SPELLINGS.items() for each in (name.replace("_", ""), *rest.split())}
_GROUPS = ("attributes", "addresses", "devices", "channels", "categories")
_JSON_FIELDS = ("attributes", "addresses", "devices", "choices", "quiet_hours")
_CONSENT_FIELDS = ("unsubscribed", "unsubscribed_at", "consent_at", "consent_source")
WHO_AND_CHOICES = ("id", "email", "phone", "addresses", "choices")
_CHOICE_GROUPS = ("channels", "categories", "consent")
_ABOUT_CONSENT = re.compile(
    r"unsub|opt(ed)?(in|out)(?!g)|consent|subscribed|donot|suppress|marketing|newsletter"
)
_TYPED = re.compile(r"(.*?)\s*:\s*(text|number|boolean|date|json)", re.IGNORECASE | re.DOTALL)


class BadRow(Struct):
    problem: TidingsError
    remains: dict[str, Any] = {}
    """What could be read of it, which may hold an opt-out."""


class Column(Struct, frozen=True):
    title: str
    group: Literal["", "attributes", "addresses", "devices", "channels", "categories", "consent"]
    key: str
    read: Callable[[str], Any] = str

    @property
    def meaning(self) -> str:
        return self.key if self.group in ("", "consent") else f"{self.group}.{self.key}"


def is_known(title: str) -> bool:
    return _squeezed(title) in _FIELDS or _grouped(title) is not None


def finds_users(title: str) -> bool:
    grouped = _grouped(title)
    return grouped[0] == "addresses" if grouped else _FIELDS.get(_squeezed(title)) in ("id", "email", "phone")


class Header:
    def __init__(self, titles: Sequence[str], dates: DateOrder | None, *, decimal_point: bool) -> None:
        """Raises InvalidError if it can be read in more than one way."""
        self.titles = list(titles)
        self.columns = [
            _column(title.strip(), dates, decimal_point) if title.strip() else None for title in titles
        ]
        seen: dict[str, Column] = {}
        for column in filter(None, self.columns):
            if (first := seen.setdefault(column.meaning, column)) is not column:
                detail = f"the columns {first.title!r} and {column.title!r} both give {column.meaning}."
                raise InvalidError(None, f"{detail} Remove one, or name it attributes.something.")

    def record(self, row: Sequence[str]) -> dict[str, Any]:
        """In the shape of a `UserRecord`. Raises InvalidError."""
        record: dict[str, Any] = {}
        groups: dict[str, dict[str, Any]] = {}
        if len(row) > len(self.columns) and any(map(str.strip, row[len(self.columns) :])):
            raise _stray_cell(len(self.columns))
        for position, (column, cell) in enumerate(zip(self.columns, row, strict=False)):
            if (text := cells.unguarded(cell)) is None:
                continue
            if column is None:
                raise _stray_cell(position)
            try:
                if column.group:
                    groups.setdefault(column.group, {})[column.key] = column.read(text)
                else:
                    record[column.key] = column.read(text)
                    if column.key == "id" and cells.MANGLED_ID.fullmatch(cell.strip()):
                        raise ValueError(f"a spreadsheet has made {text} of it. Format the column as text.")
            except ValueError as error:
                raise InvalidError(column.title, str(error)) from None
        if groups:
            _add_groups(record, groups)
        return record

    def remains(self, row: Sequence[str]) -> dict[str, Any]:
        """Of a row that makes no record: whom it is about and their choices, as far as they can be read."""
        if any(map(str.strip, row[len(self.columns) :])):
            return {}  # Its cells may have slipped under other columns.
        kept = [""] * len(self.columns)
        for position, (column, cell) in enumerate(zip(self.columns, row, strict=False)):
            if column and (column.group or column.key) in WHO_AND_CHOICES + _CHOICE_GROUPS:
                kept[position] = cell.encode(errors="replace").decode()
                try:
                    self.record([""] * position + [kept[position]])
                except InvalidError:
                    # A doubtful date of leaving still says that they have left.
                    left = column.key == "unsubscribed_at" and re.search("[1-9]", cell)
                    kept[position] = datetime.now(UTC).isoformat() if left else ""
        with suppress(InvalidError):
            return self.record(kept)
        return {}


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
    if consent.get("unsubscribed", "unsubscribed_at" in consent):
        at = consent.get("unsubscribed_at")
        choices.append({"category": MARKETING, "allowed": False, "changed_at": at, **source})
    return choices


def _column(title: str, dates: DateOrder | None, decimal_point: bool) -> Column:
    moment = partial(cells.moment, order=dates)
    field, grouped = _FIELDS.get(_squeezed(title)), _grouped(title)
    if grouped and grouped[0] != "attributes":
        group, key = grouped[0], grouped[1].lower()
        readers: dict[str, Callable[[str], Any]] = {"addresses": str, "devices": cells.listed}
        return Column(title, group, key, readers.get(group, cells.yes_or_no))
    if field == MARKETING:
        return Column(title, "categories", MARKETING, cells.yes_or_no)
    if field in _CONSENT_FIELDS:
        readers = {"unsubscribed": _has_left, "consent_source": str}
        return Column(title, "consent", field, readers.get(field, moment))
    if field:
        read = cells.json_value if field in _JSON_FIELDS else cells.listed if field == "topics" else str
        return Column(title, "", field, read)

    name = grouped[1] if grouped else title
    name, kind = typed.groups() if (typed := _TYPED.fullmatch(name)) else (name, "")
    if not grouped:
        _refuse_if_doubtful(title, name)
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


def _has_left(text: str) -> bool:
    states = {"unsubscribed": True, "optedout": True, "subscribed": False, "optedin": False}
    return states[state] if (state := _squeezed(text)) in states else cells.yes_or_no(text)


def _refuse_if_doubtful(title: str, name: str) -> None:
    """Taking an opt-out or a misspelt field for an attribute would lose it without a word."""
    squeezed, keep = _squeezed(name), f"To keep it as an attribute, name it attributes.{_snake_case(name)}."
    if "@" in title:
        raise InvalidError(None, f"{title!r:.60} is an address, not the name of a column.")
    if _ABOUT_CONSENT.search(squeezed):
        detail = (
            f"the column {title!r:.60} seems to be about consent. Name it unsubscribed "
            "(yes stops marketing), or marketing, channels.NAME or categories.NAME (no stops it)."
        )
        raise InvalidError(None, f"{detail} {keep}")
    near = get_close_matches(squeezed[:100], _FIELDS, n=1, cutoff=0.9)
    if near := near or [each for each in _FIELDS if len(each) > 4 and sorted(each) == sorted(squeezed)]:
        raise InvalidError(None, f"is the column {title!r:.60} meant to be {_FIELDS[near[0]]!r}? {keep}")


def _grouped(title: str) -> tuple[Any, str] | None:
    group, _, key = title.strip().partition(".")
    group = group.strip().lower()
    return (group, key.strip()) if group in _GROUPS and key.strip() else None


def _squeezed(title: str) -> str:
    return re.sub(r"[\s_.?*#\ufeff-]+|:\s*$", "", title.lower())


def _snake_case(name: str) -> str:
    return re.sub(r"[\W_]+", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()).strip("_") or name
