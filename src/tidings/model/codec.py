"""Turns outside input into structs, with errors that name the field and the fix, and structs into JSON."""

import re
from collections.abc import Mapping
from functools import cache, lru_cache
from typing import Any, TypeAlias, TypeVar

import msgspec
from msgspec import inspect

from tidings.model.errors import InvalidError, LimitError, TidingsError, suggest
from tidings.model.units import TextValue

T = TypeVar("T")

Given: TypeAlias = T | Mapping[str, Any] | msgspec.Raw
"""A request as a struct, as a mapping of the same shape, or as JSON that is not parsed yet."""

# msgspec's ValidationError has no code and no path, only its message. The input is refused in any case: a
# message that these do not match is passed on as it is. See tests/test_dependencies.py.
_LOCATED = re.compile(r"(.*?)(?: - at (?:`key` in )?`\$\.?(.*)`)?", re.DOTALL)
_UNKNOWN = re.compile(r"Object contains unknown field `(.*)`", re.DOTALL)
_MISSING = re.compile(r"Object missing required field `(.*)`")
_BAD_CHOICE = re.compile(r"Invalid enum value '?(.*?)'?", re.DOTALL)


class Input(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    """The base of all that users write: a misspelt field is refused, not ignored."""


class FrozenInput(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True, frozen=True):
    """An `Input` that can be shared and hashed."""


@lru_cache(maxsize=4096)
def _text_value(kind: type[TextValue], text: str) -> TextValue:
    return kind(text)


def _read_custom(kind: type, value: Any) -> Any:
    if isinstance(value, kind):
        return value
    return _text_value(kind, value) if isinstance(value, str) else kind(value)


def _write_custom(value: object) -> object:
    if isinstance(value, TextValue):
        return value.text
    if isinstance(value, TidingsError):
        return value.problem()
    raise TypeError(f"a {type(value).__name__} cannot be written as JSON")


to_json = msgspec.json.Encoder(enc_hook=_write_custom).encode
to_canonical_json = msgspec.json.Encoder(enc_hook=_write_custom, order="sorted").encode


def to_text(value: object) -> str:
    return to_json(value).decode()


def to_plain(value: object) -> Any:
    """Returns `value` as the dicts, lists and scalars that its JSON would hold."""
    return msgspec.to_builtins(value, enc_hook=_write_custom)


_decoders: dict[type, msgspec.json.Decoder[Any]] = {}


def decoder(kind: type[T]) -> msgspec.json.Decoder[T]:
    if kind not in _decoders:
        _decoders[kind] = msgspec.json.Decoder(kind, dec_hook=_read_custom)
    return _decoders[kind]


def from_json(raw: bytes | str | msgspec.Raw, kind: type[T], *, at: str = "") -> T:
    try:
        return decoder(kind).decode(raw)
    except msgspec.ValidationError as error:
        raise _explain(error, kind, at) from None
    except (msgspec.DecodeError, UnicodeError) as error:
        raise InvalidError(at or None, f"Not valid JSON in UTF-8: {error}", code="invalid_json") from None
    except RecursionError:
        raise LimitError(at or None, "nesting", "JSON may be nested 32 levels deep.") from None


def from_plain(value: object, kind: type[T], *, at: str = "", lax: bool = False) -> T:
    """Checks and converts a value that is already parsed. `at` is where `value` sits in its document.

    `lax` reads "587" as a number, for sources that hold only text.
    """
    try:
        return msgspec.convert(value, kind, dec_hook=_read_custom, strict=not lax)
    except msgspec.ValidationError as error:
        raise _explain(error, kind, at) from None
    except UnicodeError as error:
        raise InvalidError(at or None, f"Not valid Unicode: {error.args[-1]}.") from None


def parsed(given: object, kind: type[T]) -> T:
    if isinstance(given, kind):
        return given
    return from_json(given, kind) if isinstance(given, msgspec.Raw) else from_plain(given, kind)


def _explain(error: msgspec.ValidationError, kind: type, at: str) -> InvalidError:
    """Rewrites msgspec's error as one that names the field and suggests a fix."""
    located = _LOCATED.fullmatch(str(error))
    assert located is not None
    message, path = located[1], located[2] or ""
    expected = _types_at(kind, path)
    name = ""
    if unknown := _UNKNOWN.fullmatch(message):
        name = unknown[1][:100]
        valid = [f.encode_name for t in expected if isinstance(t, inspect.StructType) for f in t.fields]
        message = f"unknown field. {suggest(name, valid)}"
    elif missing := _MISSING.fullmatch(message):
        name, message = missing[1], "this field is required."
    elif choice := _BAD_CHOICE.fullmatch(message):
        values = [str(v) for t in expected if isinstance(t, inspect.LiteralType) for v in t.values]
        message = f"{choice[1]!r:.60} is not allowed. {suggest(choice[1], values) if values else ''}".strip()
    field = ".".join(filter(None, (at, path, name))).replace(".[", "[")
    return InvalidError(field or None, message)


def _types_at(kind: type, path: str) -> list[inspect.Type]:
    """Returns the types that `kind` allows at a path such as `items[0].size`."""
    found = _alternatives(_type_info(kind))
    for step in re.findall(r"\[[^]]*\]|[^.[]+", path):
        inner: list[inspect.Type] = []
        for outer in found:
            if isinstance(outer, inspect.StructType):
                inner += [field.type for field in outer.fields if field.encode_name == step]
            elif isinstance(outer, inspect.DictType):
                inner.append(outer.value_type)
            elif isinstance(outer, inspect.CollectionType):
                inner.append(outer.item_type)
        found = [alternative for each in inner for alternative in _alternatives(each)]
    return found


_type_info = cache(inspect.type_info)


def _alternatives(info: inspect.Type) -> list[inspect.Type]:
    if isinstance(info, inspect.Metadata):
        return _alternatives(info.type)
    if isinstance(info, inspect.UnionType):
        return [alternative for each in info.types for alternative in _alternatives(each)]
    return [info]
