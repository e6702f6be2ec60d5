"""Takes what speaks of consent out of a user's attributes, and makes choices of it.

What may be an opt-out is understood or refused. Where a record contradicts itself, the no wins. No message
advises a change that would hide an opt-out from this module.
"""

import re
from collections.abc import Collection, Mapping
from datetime import datetime
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from tidings.model.category import MARKETING
from tidings.model.codec import to_text
from tidings.model.errors import InvalidError
from tidings.userfiles.cells import DateOrder
from tidings.userfiles.consent_doubts import (
    doubt_about,
    fits,
    is_none,
    is_opt_out,
    is_unclear_status,
    shown,
    unclear_name,
    unclear_status,
)
from tidings.userfiles.consent_names import Name, Role, read_name
from tidings.userfiles.consent_values import (
    LIST_SEPARATOR,
    OPT_OUTS,
    SETTING,
    hints_at_leaving,
    is_ordinary,
    json_inside,
    looks_like_a_date,
    mentions_leaving,
    read_date,
    read_value,
)
from tidings.userfiles.consent_words import Value, Word

TOPICS = "topics"
"""Listed in `plain_attributes`, it keeps a record's topics as they are."""

_DEEPEST = 5
_LINK = re.compile(r"://[^\s\"',]*")
_TAKEN: Any = object()
_ORDINARY_ROLES = (Role.NONE, Role.OTHER_SUBJECT)
_MAY_BE_TEXT = (Value.UNKNOWN, Value.INACTIVE)
_STATUS_OF_CONSENT = Name(Role.OPT_IN)


class FileHints(Struct, frozen=True):
    """What is known from a whole file, and not from one record."""

    dates: DateOrder | None = None
    about_consent: Collection[str] = ()
    """Attributes that hold a clear answer in some row, so that `pending` in another is a no."""
    about_business: Collection[str] = ()
    """Attributes that hold the status of an order or a plan in some row."""
    titles: Mapping[str, str] = {}
    """How the file spells each attribute's name."""


NO_HINTS = FileHints()


class _Answer(Struct):
    allowed: bool
    channel: str | None
    at: datetime | None = None
    cause: Word | None = None
    outright: bool = True
    """False if the answer only follows from a date or a reason being there."""


class ConsentReader:
    """Reads one record. It goes on after a problem, so that a refused record keeps its opt-outs."""

    def __init__(self, hints: FileHints = NO_HINTS, given_at: datetime | None = None) -> None:
        """`given_at` is when the record's plain yes or no was given."""
        self.problem: InvalidError | None = None
        self.plain: list[str] = []
        """Attributes that were kept only because of the hints."""
        self._hints = hints
        self._given_at = given_at
        self._answers: dict[tuple[object, ...], _Answer] = {}
        """The answers found. Of those that differ only in their date, the latest is kept."""
        self._not_left: set[str | None] = set()

    def sift(self, attributes: Mapping[str, Any], plain: Collection[str] = ()) -> dict[str, Any]:
        """Returns the attributes that are not about consent."""
        plain = set(plain)
        return {
            name: rest
            for name, value in attributes.items()
            if (rest := value if name in plain else self.read(str(name), value)) is not _TAKEN
        }

    def sift_topics(self, topics: Any, plain: Collection[str] = ()) -> Any:
        """Returns the topics that are not about consent."""
        if TOPICS in plain or not isinstance(topics, list):
            return topics
        return [rest for each in topics if (rest := self.read(TOPICS, each)) is not _TAKEN]

    def read(self, path: str, value: Any, depth: int = 0) -> Any:
        """Returns what is left of `value` as an attribute."""
        name = read_name(path)
        if name.role in _ORDINARY_ROLES and is_ordinary(value) and path not in self._hints.about_consent:
            return value  # Most attributes end here.
        if depth < _DEEPEST and (inner := json_inside(value)):
            rest = self.read(path, inner, depth)
            return rest if rest is _TAKEN else value if rest == inner else to_text(rest)
        if isinstance(value, dict) and value:
            if depth == _DEEPEST:
                return value
            items = ((key, self.read(f"{path}.{key}", each, depth + 1)) for key, each in value.items())
            return {key: rest for key, rest in items if rest is not _TAKEN} or _TAKEN
        if name.role is Role.STATUS and path in self._hints.about_consent:
            name = _STATUS_OF_CONSENT
        meaning = read_value(value)
        if name.role in (Role.OPT_OUT, Role.OPT_IN, Role.UNCLEAR) and fits(name, value, meaning):
            try:
                if meaning is not Value.EMPTY:
                    self._read_by_name(name, value, meaning)
            except ValueError as error:
                self._refuse(path, str(error))
            return _TAKEN
        if isinstance(value, list | tuple) and value and depth < _DEEPEST:
            return [
                rest for each in value if (rest := self.read(path, each, depth + 1)) is not _TAKEN
            ] or _TAKEN
        return self._read_by_value(path, name, value, meaning)

    def choices(self, source: str = "import", *, beside_opt_out: bool = False) -> list[dict[str, Any]]:
        """Returns the choices found, each in the shape of a `ChoiceRecord`.

        `beside_opt_out` says that the record has a no of its own.
        """
        noes = [
            no
            for no in self._answers.values()
            if not no.allowed
            and (no.outright or no.cause is not Word.LEFT or no.channel not in self._not_left)
        ]
        yeses = [
            yes
            for yes in self._answers.values()
            if yes.allowed
            and (yes.outright or not beside_opt_out)
            and all(_follows(yes, no) for no in noes if no.channel in (None, yes.channel))
        ]
        dated = {(each.allowed, each.channel, each.cause) for each in noes + yeses if each.at}
        unique = dict.fromkeys(
            (each.allowed, each.channel, each.at)
            for each in noes + yeses
            if each.at or (each.allowed, each.channel, each.cause) not in dated
        )
        return [
            {
                "category": MARKETING,
                "channel": channel,
                "allowed": allowed,
                "changed_at": at,
                "source": source,
            }
            for allowed, channel, at in unique
        ]

    def _read_by_name(self, name: Name, value: Any, meaning: Value) -> None:
        if name.role is Role.UNCLEAR:
            raise ValueError(unclear_name(name, value))
        if name.role is Role.OPT_OUT:
            self._read_opt_out(name, value, meaning)
        elif meaning in (Value.YES, Value.SUBSCRIBED):
            if not name.is_loose:
                self._add(name, _Answer(True, None, self._given_at))
        elif name.is_date and (value in (0, "0") or is_none(value)):
            return  # There is no date.
        elif meaning is Value.NO or is_none(value):
            self._add(name, _Answer(False, None, self._given_at))
        elif meaning in (*OPT_OUTS, Value.INACTIVE):
            self._add_opt_out(name, meaning)
        elif meaning is Value.UNKNOWN:
            if not (name.is_date or looks_like_a_date(value)):
                raise ValueError(f"{shown(value)} is neither yes nor no. Write subscribed or unsubscribed.")
            at = read_date(value, self._hints.dates)
            if not name.is_loose:
                self._add(name, _Answer(True, None, at, outright=False))

    def _read_opt_out(self, name: Name, value: Any, meaning: Value) -> None:
        answer = _Answer(False, None, cause=name.cause, outright=not (name.is_date or name.is_detail))
        if meaning in (Value.NO, Value.SUBSCRIBED) or is_none(value):
            if name.cause is Word.LEFT and answer.outright and meaning is not Value.UNKNOWN:
                self._not_left.update(name.channels)
        elif meaning is Value.YES or meaning in OPT_OUTS or name.is_detail:
            self._add(name, answer)
        elif name.is_date or looks_like_a_date(value):
            try:
                self._add(name, replace(answer, at=read_date(value, self._hints.dates), outright=False))
            except ValueError:
                if re.search("[1-9]", str(value)):  # A doubtful date of leaving still says that they left.
                    self._add(name, answer)
                raise
        else:
            raise ValueError(f"{shown(value)} is neither yes nor no. Write yes if they have left, else no.")

    def _read_by_value(self, path: str, name: Name, value: Any, meaning: Value) -> Any:
        if is_opt_out(name, meaning) or (
            meaning in (*OPT_OUTS, Value.INACTIVE) and path in self._hints.about_consent
        ):
            self._add_opt_out(name, meaning)
            return _TAKEN
        if meaning is Value.SUBSCRIBED and name.role is Role.STATUS:
            self._add(name, _Answer(True, None, self._given_at))
            return _TAKEN
        if meaning is Value.SUBSCRIBED and path in self._hints.about_consent:
            return _TAKEN
        if is_unclear_status(name, value, meaning):
            if path in self._hints.about_business:
                self.plain.append(path)
            else:
                self._refuse(path, unclear_status(value))
        elif doubt := doubt_about(name, value, meaning):
            self._refuse(path, doubt)
        elif meaning in _MAY_BE_TEXT and isinstance(value, str) and name.role is not Role.OTHER_SUBJECT:
            return self._read_text(path, name, value)
        return value

    def _read_text(self, path: str, name: Name, text: str) -> Any:
        """Takes the opt-outs out of text, which may be a list of tags or a note, and returns the rest."""
        if separator := LIST_SEPARATOR.search(text):
            kept = []
            for item in LIST_SEPARATOR.split(text):
                if is_opt_out(name, meaning := read_value(item)):
                    self._add_opt_out(name, meaning)
                    continue
                kept.append(item)
                if doubt := doubt_about(name, item.strip(), meaning):
                    self._refuse(path, doubt)
            if len(kept) <= len(LIST_SEPARATOR.findall(text)):
                text = separator[0].join(kept).strip()
                if not text:
                    return _TAKEN
        if (
            mentions_leaving(text)
            or (name.role is Role.STATUS and hints_at_leaving(text))
            or has_setting_that_stops(text, path)
        ):
            detail = "may say that they have left. If so, write just unsubscribed. If not, reword it."
            self._refuse(path, f"{shown(text)} {detail}")
        return text

    def _add_opt_out(self, name: Name, meaning: Value) -> None:
        if meaning is Value.BOUNCED and name.channels == (None,):
            name = replace(name, channels=("email",))
        self._add(name, _Answer(False, None, cause=Word.BOUNCED if meaning is Value.BOUNCED else Word.LEFT))

    def _add(self, name: Name, answer: _Answer) -> None:
        for channel in name.channels:
            key = (answer.allowed, channel, answer.cause, answer.outright, answer.at is None)
            known = self._answers.get(key)
            if known is None or (answer.at and known.at and answer.at > known.at):
                self._answers[key] = replace(answer, channel=channel)

    def _refuse(self, path: str, detail: str) -> None:
        title = self._hints.titles.get(path, path if path == TOPICS else f"attributes.{path}")
        self.problem = self.problem or InvalidError(title[:100], detail, code="unclear_consent")

    @property
    def found_nothing(self) -> bool:
        return not (self._answers or self.problem)

    @property
    def may_have_left(self) -> bool:
        return bool(self.problem) or not all(each.allowed for each in self._answers.values())


def has_setting_that_stops(text: str, path: str = "") -> bool:
    """Tells whether text of no known format has something like `newsletter=no` in it."""
    reader = ConsentReader()
    for key, value in SETTING.findall(_LINK.sub("", text)):
        if read_value(value) is not Value.UNKNOWN:
            reader.read(key, value)
            reader.read(f"{path}.{key}", value)
    return reader.may_have_left


def _follows(yes: _Answer, no: _Answer) -> bool:
    """Tells whether they came back: an outright yes after a date of leaving with no other sign of it."""
    return bool(yes.outright and not no.outright and yes.at and no.at and yes.at > no.at)
