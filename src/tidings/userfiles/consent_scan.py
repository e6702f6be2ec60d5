"""Looks through a whole file before importing it, since its last row can tell what its first means."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from tidings.model.errors import InvalidError
from tidings.userfiles import consent_doubts as doubts
from tidings.userfiles.cells import DateOrder
from tidings.userfiles.consent import FileHints, has_setting_that_stops
from tidings.userfiles.consent_names import Role, read_name
from tidings.userfiles.consent_values import (
    OPT_OUTS,
    hints_at_leaving,
    json_inside,
    mentions_leaving,
    read_value,
)
from tidings.userfiles.consent_words import Value

Cell = tuple[int, str, Any]
"""A cell's line, the name of its attribute, and its value."""

_READ_BY_VALUE = (Role.NONE, Role.GONE, Role.PRESENT, Role.DESCRIPTION)
_CHOICES = re.compile(r"\b(?:choices|allowed)\b")
_PIECE = re.compile(r"[\w -]+")


def scan_for_hints(cells: Iterable[Cell], dates: DateOrder | None, titles: Mapping[str, str]) -> FileHints:
    """Works out which attributes are about consent. Raises InvalidError for one that may or may not be."""
    about_consent: set[str] = set()
    about_business: set[str] = set()
    unclear: dict[str, tuple[int, str]] = {}
    doubtful: dict[str, tuple[int, str]] = {}

    def refusal(line: int, attribute: str, detail: str) -> InvalidError:
        title = titles.get(attribute, f"attributes.{attribute}")
        return InvalidError(f"line {line}", f"{title:.100}: {detail}", code="unclear_consent")

    for line, attribute, value in cells:
        name, meaning = read_name(attribute), read_value(value)
        if doubts.is_unclear_name(name, value, meaning) and not isinstance(json_inside(value) or value, dict):
            raise refusal(line, attribute, doubts.unclear_name(name, value))
        if meaning is Value.UNKNOWN and name.role not in (Role.GONE, Role.PRESENT, Role.DESCRIPTION):
            continue
        if doubts.is_opt_out(name, meaning) or (meaning is Value.SUBSCRIBED and name.role is Role.STATUS):
            about_consent.add(attribute)
        elif meaning is Value.BUSINESS:
            about_business.add(attribute)
        elif doubts.is_unclear_status(name, value, meaning):
            unclear.setdefault(attribute, (line, doubts.unclear_status(value)))
        elif name.role in _READ_BY_VALUE and (doubt := doubts.doubt_about(name, value, meaning)):
            doubtful.setdefault(attribute, (line, doubt))
    for attribute, (line, detail) in doubtful.items():
        if attribute not in about_consent:
            raise refusal(line, attribute, detail)
    for attribute, (line, detail) in unclear.items():
        if attribute not in about_consent and attribute not in about_business:
            raise refusal(line, attribute, detail)
    return FileHints(dates, about_consent, about_business - about_consent, titles)


def may_hold_an_opt_out(text: str) -> bool:
    """Tells whether the text of a row that cannot be split into cells may hold an opt-out."""
    return bool(
        _CHOICES.search(text)
        or hints_at_leaving(text)
        or mentions_leaving(text)
        or has_setting_that_stops(text)
        or any(read_value(piece) in OPT_OUTS for piece in _PIECE.findall(text))
    )


def check_heading(heading: str) -> None:
    """Refuses a file name or heading that sounds like a list of opt-outs.

    It is for a table with no column about consent: such a list often says what it is only in its name.
    """
    if hints_at_leaving(heading):
        detail = (
            f"{heading.strip()!r:.80} sounds like a list of people who must get no marketing, but no column "
            "says so. Add a column named unsubscribed, with yes for each of them."
        )
        raise InvalidError(None, detail, code="unclear_consent")
