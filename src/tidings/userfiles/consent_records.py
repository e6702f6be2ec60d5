"""Reads whole records for consent: one that is imported, one that is refused, and one that is exported."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from tidings.model.codec import parsed
from tidings.model.errors import TidingsError
from tidings.model.limits import check_data
from tidings.model.user_record import ChoiceRecord, UserRecord
from tidings.userfiles.consent import NO_HINTS, ConsentReader, FileHints


def with_consent_read(record: UserRecord, hints: FileHints = NO_HINTS) -> UserRecord:
    """The record with choices in place of its attributes about consent. Raises InvalidError."""
    if not record.attributes:
        return record
    reader, plain, own = ConsentReader(hints), record.plain_attributes or [], record.choices or []
    attributes = reader.sift(record.attributes, plain)
    if reader.problem:
        raise reader.problem
    if reader.found_nothing and not reader.plain and attributes == record.attributes:
        return record
    found = reader.choices(beside_opt_out=not all(choice.allowed for choice in own))
    return replace(
        record,
        attributes=attributes,
        choices=own + [parsed(choice, ChoiceRecord) for choice in found],
        plain_attributes=plain + reader.plain,
    )


def opt_outs_in(fields: Mapping[str, Any], hints: FileHints = NO_HINTS) -> list[dict[str, Any]]:
    """Of a record that is refused: the opt-outs in its attributes, and in fields that no record has."""
    reader = ConsentReader(hints)
    strays = {name: value for name, value in fields.items() if name not in UserRecord.__struct_fields__}
    plain = names if isinstance(names := fields.get("plain_attributes"), list) else ()
    for attributes in (strays, fields.get("attributes")):
        if attributes and isinstance(attributes, dict):
            with suppress(TidingsError):
                check_data(attributes, "")  # It bounds the work of reading them.
                reader.sift(attributes, list(map(str, plain)))
    return [choice for choice in reader.choices() if not choice["allowed"]]


def like_consent(attributes: Mapping[str, Any]) -> list[str]:
    """The attributes that an import would take for consent, or refuse."""
    names = []
    for name, value in attributes.items():
        reader = ConsentReader()
        if reader.read(name, value) != value or not reader.found_nothing:
            names.append(name)
    return names
