"""Hides a message's secrets in text that may quote it, such as a vendor's error."""

import re
from collections.abc import Iterable, Iterator

_SHORTEST_SECRET = 3
_WORD = re.compile(r"[A-Za-z0-9]{4,}")
_NUMBER = re.compile(r"[0-9](?:[ ,.-]?[0-9]){3,}")


def without_secrets(detail: str, data: object, content: object) -> str:
    """Hides a sensitive message's `data`, also where the template or the vendor has respelled it.

    Escaping leaves a value's words whole, and a code that was regrouped shows in the rendered `content`.
    """
    values = set(_values(data))
    words = {word for value in values for word in _WORD.findall(value)}
    numbers = {number for text in _values(content) for number in _NUMBER.findall(text)}
    return masked(detail, values | words | numbers, "[hidden]")


def masked(detail: str, secrets: Iterable[str], mask: str) -> str:
    lowered = detail.lower()
    quoted = [each for each in secrets if len(each) >= _SHORTEST_SECRET and each.lower() in lowered]
    if not quoted:
        return detail
    longest_first = sorted(quoted, key=len, reverse=True)
    return re.sub("|".join(map(re.escape, longest_first)), mask, detail, flags=re.IGNORECASE)


def _values(data: object) -> Iterator[str]:
    if isinstance(data, dict | list):
        for item in data.values() if isinstance(data, dict) else data:
            yield from _values(item)
    elif isinstance(data, str | int | float):
        yield str(data)
