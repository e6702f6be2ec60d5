"""Looks through a whole file before importing it, since its last row can tell what its first means."""

from collections.abc import Iterable, Mapping
from typing import Any

from tidings.model.errors import InvalidError
from tidings.userfiles import consent
from tidings.userfiles.cells import DateOrder
from tidings.userfiles.consent import FileHints
from tidings.userfiles.consent_names import Role, read_name
from tidings.userfiles.consent_values import hints_at_leaving, read_value
from tidings.userfiles.consent_words import Value

Cell = tuple[int, str, Any]
"""Its line, the name of its attribute, and its value."""


def survey(cells: Iterable[Cell], dates: DateOrder | None, titles: Mapping[str, str]) -> FileHints:
    """Raises InvalidError for an attribute that may or may not be about consent."""
    about_consent: set[str] = set()
    about_business: set[str] = set()
    unclear: dict[str, tuple[int, Any]] = {}

    def refusal(line: int, attribute: str, detail: str) -> InvalidError:
        title = titles.get(attribute, f"attributes.{attribute}")
        return InvalidError(f"line {line}", f"{title:.100}: {detail}", code="unclear_consent")

    for line, attribute, value in cells:
        name, meaning = read_name(attribute), read_value(value)
        if consent.is_unclear_name(name, value, meaning) and not isinstance(value, dict):
            raise refusal(line, attribute, consent.unclear_name(name, value))
        if meaning is Value.UNKNOWN:
            continue
        if consent.is_opt_out(name, meaning) or (meaning is Value.SUBSCRIBED and name.role is Role.STATUS):
            about_consent.add(attribute)
        elif meaning is Value.BUSINESS:
            about_business.add(attribute)
        elif consent.is_unclear_status(name, value, meaning):
            unclear.setdefault(attribute, (line, value))
    for attribute, (line, value) in unclear.items():
        if attribute not in about_consent and attribute not in about_business:
            raise refusal(line, attribute, consent.unclear_status(value))
    return FileHints(dates, about_consent, about_business - about_consent, titles)


def check_heading(heading: str) -> None:
    """For a table with no column about consent. A suppression list often says what it is only in its name."""
    if hints_at_leaving(heading):
        detail = (
            f"{heading.strip()!r:.80} sounds like a list of people who must get no marketing, but no column "
            "says so. Add a column named unsubscribed, with yes for each of them."
        )
        raise InvalidError(None, detail, code="unclear_consent")
