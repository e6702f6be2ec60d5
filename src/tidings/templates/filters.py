"""What a template may call.

The engine's own filters serve where the result is no more than a few times the input. Those that can
multiply it are written here, and pay for their result before they build it.
"""

import html
import re
from collections.abc import Callable, Iterable
from typing import Any

from tidings.templates import localized
from tidings.templates.guards import NULL_ITEM, item, running
from tidings.templates.plain_text import without_tags
from tidings.templates.scope import SLOT_START, STEP, RenderError, Safe, as_json, as_text, is_safe, size_of

_PLACEHOLDER = re.compile(r"%(?:%|[-+ #0]*+([0-9]*+)(?:\.([0-9]*+))?[sdifeEgGxXo]|(.?))", re.DOTALL)


def _alike(values: Iterable[Any]) -> tuple[list[str], type[str]]:
    """Returns the values as text of one kind: once one of them is markup, the others are escaped."""
    texts = [as_text(value) for value in values]
    if not any(map(is_safe, texts)):
        return texts, str
    escaped = running.escape or str
    return [str(text) if is_safe(text) else escaped(text).replace(SLOT_START, "") for text in texts], Safe


def _like(original: object, text: str) -> str:
    return Safe(text) if is_safe(original) else text


def default(value: Any, default_value: Any = "", boolean: bool = False) -> Any:
    return default_value if value is None or (boolean and not value) else value


def safe(value: Any) -> Safe:
    return Safe(as_text(value).replace(SLOT_START, ""))


def escape(value: Any) -> str:
    return value if is_safe(value) else safe((running.escape or html.escape)(as_text(value)))


def striptags(value: Any) -> str:
    text = as_text(value)
    running.scope.spend((text.count("<") + text.count("&")) * STEP)
    return without_tags(text)


def _picked(value: Any, attribute: str | None) -> list[Any]:
    path = attribute.split(".") if attribute else []
    running.scope.spend(len(value) * STEP * (len(path) + 1))
    items = list(value)
    for key in path:
        items = [item(each, key) for each in items]
    if None in items:
        raise RenderError(NULL_ITEM)
    return items


def sum_(value: Any, attribute: str | None = None) -> Any:
    return sum(_picked(value, attribute))


def join(value: Any, d: Any = "", attribute: str | None = None) -> str:
    items = _picked(value, attribute)
    running.scope.spend(len(items) * len(as_text(d)))
    (separator, *texts), kind = _alike([d, *items])
    return kind(separator.join(texts))


def replace(value: Any, old: Any, new: Any, count: int = -1) -> str:
    (text, old, new), kind = _alike([value, old, new])
    running.scope.spend(text.count(old) * len(new))
    return kind(text.replace(old, new, count))


def format_(value: Any, *arguments: Any) -> str:
    pattern = str(as_text(value))
    for width, precision, unknown in (found.groups() for found in _PLACEHOLDER.finditer(pattern)):
        if unknown is not None:
            raise RenderError("is not a pattern that format knows. Use %s, %d or %.2f.")
        running.scope.spend(int(width or 0) + int(precision or 0))
    numbers = {index: each for index, each in enumerate(arguments) if isinstance(each, int | float)}
    (pattern, *texts), kind = _alike([value, *arguments])
    return kind(pattern % tuple(numbers.get(index, text) for index, text in enumerate(texts)))


def indent(value: Any, width: int = 4, first: bool = False, blank: bool = False) -> str:
    lines = str(as_text(value)).split("\n")
    running.scope.spend(len(lines) * (max(width, 0) + STEP))
    padded = [" " * width + line if line or blank else line for line in lines]
    return _like(value, "\n".join(padded if first else lines[:1] + padded[1:]))


def truncate(
    value: Any, length: int = 255, killwords: bool = False, end: str = "...", leeway: int = 0
) -> str:
    if len(as_text(value)) <= length + leeway:
        return as_text(value)
    (text, end), kind = _alike([value, end])
    kept = text[: max(length - len(end), 0)]
    return kind((kept if killwords else kept.rsplit(" ", 1)[0]) + end)


def batch(value: Any, linecount: int, fill_with: Any = None) -> list[list[Any]]:
    running.scope.spend(len(value) * STEP)
    items = list(value)
    rows = [items[start : start + linecount] for start in range(0, len(items), linecount)]
    if rows and fill_with is not None:
        rows[-1] += multiply([fill_with], linecount - len(rows[-1]))
    return rows


def concatenate(*values: Any) -> str:
    texts, kind = _alike(values)
    return kind("".join(texts))


def add(left: Any, right: Any) -> Any:
    return concatenate(left, right) if isinstance(left, str) and isinstance(right, str) else left + right


def multiply(left: Any, right: Any) -> Any:
    for repeated, times in ((left, right), (right, left)):
        if isinstance(repeated, str | list | tuple) and isinstance(times, int):
            running.scope.spend(max(times, 0) * size_of(repeated))
    return _like(left, left * right)


def slice_(value: Any, *bounds: int | None) -> Any:
    part = value[slice(*bounds)]
    running.scope.spend(size_of(part))
    return part


def range_(*bounds: int) -> list[int]:
    numbers = range(*bounds)
    running.scope.spend(len(numbers) * STEP)
    return list(numbers)


OWN_FILTERS: dict[str, Callable[..., Any]] = {
    "batch": batch,
    "currency": localized.currency,
    "d": default,
    "datetime": localized.datetime_,
    "default": default,
    "e": escape,
    "escape": escape,
    "format": format_,
    "indent": indent,
    "join": join,
    "number": localized.number,
    "plural": localized.plural,
    "replace": replace,
    "safe": safe,
    "string": as_text,
    "striptags": striptags,
    "sum": sum_,
    "tojson": as_json,
    "truncate": truncate,
}

_TEXT_FILTERS = {"capitalize", "lower", "title", "trim", "upper", "urlencode"}
_LIST_FILTERS = {"count", "dictsort", "groupby", "items", "list", "max", "min", "reverse", "sort", "unique"}
TEST_POSITIONS = {"select": 0, "reject": 0, "selectattr": 1, "rejectattr": 1}
"""The filters that take the name of a test, and as which argument."""
MAPPABLE_FILTERS = _TEXT_FILTERS | {"abs", "first", "float", "int", "last", "length", "round", "string"}
"""The filters that `map` may name."""
FILTERS = {*OWN_FILTERS, *MAPPABLE_FILTERS, *_LIST_FILTERS, *TEST_POSITIONS, "filesizeformat", "map", "split"}

OWN_TESTS: dict[str, Callable[[Any], bool]] = {
    "defined": lambda value: value is not None,
    "undefined": lambda value: value is None,
    "none": lambda value: value is None,
}

_TYPE_TESTS = {"boolean", "float", "integer", "iterable", "mapping", "number", "sequence", "string"}
_VALUE_TESTS = {"divisibleby", "endingwith", "even", "false", "lower", "odd", "startingwith", "true", "upper"}
TESTS = {*OWN_TESTS, *_TYPE_TESTS, *_VALUE_TESTS, "eq", "equalto", "ge", "gt", "in", "le", "lt", "ne"}

METHODS: dict[str, Callable[..., Any]] = {
    "keys": lambda value: list(dict.keys(value)),
    "values": lambda value: list(dict.values(value)),
    "items": lambda value: list(dict.items(value)),
    "get": lambda value, key, fallback=None: default(dict.get(value, key), fallback),
    "startswith": lambda value, prefix: str.startswith(value, prefix),
    "endswith": lambda value, suffix: str.endswith(value, suffix),
}
"""Methods that no filter stands for."""

METHODS_AS_FILTERS = {
    name: name for name in ("capitalize", "lower", "replace", "split", "title", "upper")
} | {"strip": "trim"}

OPERATIONS: dict[str, Callable[..., Any]] = {
    "concatenate": concatenate,
    "add": add,
    "multiply": multiply,
    "slice": slice_,
    **METHODS,
}
