"""Checks of a template's source against a vendor's limits. Each raises ValueError with the cause."""

import re

from tidings.model.template import Content

_TEMPLATE_SYNTAX = re.compile(r"\{[{%#]")


def check_length(content: Content, field: str, most: int, vendor: str) -> None:
    """Checks the text before the first tag, which alone is sure to be printed. The vendor checks the rest."""
    certain = _TEMPLATE_SYNTAX.split(content.get(field) or "", maxsplit=1)[0].strip()
    if len(certain) > most:
        raise ValueError(f"{field} is over {most:,} characters, the most that {vendor} takes.")


def check_objects(content: Content, field: str, most: int, vendor: str) -> None:
    items = content.get(field, [])
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise ValueError(f"{field} must be a list of objects.")
    if len(items) > most:
        raise ValueError(f"{field} has {len(items)} items; {vendor} takes at most {most}.")
