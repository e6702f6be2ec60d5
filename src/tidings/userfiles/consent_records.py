"""Reads whole records for consent: one that is imported, one that is refused, and one that is exported."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Literal

from msgspec.structs import replace

from tidings.model.category import MARKETING
from tidings.model.codec import parsed
from tidings.model.errors import TidingsError
from tidings.model.features.imports import ChoiceRecord, UserRecord
from tidings.model.limits import check_data
from tidings.userfiles.consent import NO_HINTS, TOPICS, ConsentReader, FileHints


def with_consent_read(record: UserRecord, hints: FileHints = NO_HINTS) -> UserRecord:
    """Replaces a record's attributes and topics about consent with choices. Raises InvalidError."""
    if not (record.attributes or record.topics):
        return record
    reader, plain, own = ConsentReader(hints), record.plain_attributes or [], record.choices or []
    attributes = record.attributes and reader.sift(record.attributes, plain)
    topics = reader.sift_topics(record.topics, plain)
    if reader.problem:
        raise reader.problem
    if reader.found_nothing and not reader.plain and attributes == record.attributes:
        return record
    found = reader.choices(beside_opt_out=not all(choice.allowed for choice in own))
    return replace(
        record,
        attributes=attributes,
        topics=topics,
        choices=own + [parsed(choice, ChoiceRecord) for choice in found],
        plain_attributes=plain + reader.plain,
    )


def opt_outs_in(fields: Mapping[str, Any], hints: FileHints = NO_HINTS) -> list[dict[str, Any]]:
    """Returns the opt-outs in a refused record's attributes, topics and unknown fields."""
    reader = ConsentReader(hints)
    strays = {name: value for name, value in fields.items() if name not in UserRecord.__struct_fields__}
    plain = names if isinstance(names := fields.get("plain_attributes"), list) else ()
    for attributes in (strays, fields.get("attributes"), {TOPICS: fields.get(TOPICS)}):
        if attributes and isinstance(attributes, dict):
            with suppress(TidingsError):
                check_data(attributes, "")  # It bounds the work of reading them.
                reader.sift(attributes, list(map(str, plain)))
    return [choice for choice in reader.choices() if not choice["allowed"]]


def like_consent(record: UserRecord) -> list[str]:
    """Returns the attributes that an import would take for consent, or refuse.

    `topics` stands for any such topic.
    """
    names = []
    for name, value in (*(record.attributes or {}).items(), (TOPICS, record.topics)):
        reader = ConsentReader()
        if (reader.read(name, value) != value or not reader.found_nothing) and name not in names:
            names.append(name)
    return names


def channels_left(attributes: Mapping[str, Any]) -> set[str | None]:
    """Returns the channels on which stored attributes clearly opt out of marketing. None stands for all."""
    reader = ConsentReader()
    reader.sift(attributes)
    return set() if reader.found_nothing else _refused_channels(reader)


def unrecorded_opt_out(record: UserRecord) -> Literal["clear", "unclear"] | None:
    """Tells whether an exported user's attributes or topics hold an opt-out that no choice records."""
    recorded = {
        each.channel
        for each in record.choices or ()
        if not each.allowed and each.category in (None, MARKETING)
    }
    if not record.plain_attributes or None in recorded:
        return None
    reader = ConsentReader()
    reader.sift(record.attributes or {})
    reader.sift_topics(record.topics)
    return "clear" if _refused_channels(reader) - recorded else "unclear" if reader.problem else None


def _refused_channels(reader: ConsentReader) -> set[str | None]:
    return {choice["channel"] for choice in reader.choices() if not choice["allowed"]}
