"""One render's variables and allowance, and how a value becomes text."""

from collections.abc import Callable, Mapping
from typing import Any

from msgspec import Struct, json
from msgspec.structs import asdict

from tidings.model.limits import OUTPUT_BYTES
from tidings.model.user import Profile

Escape = Callable[[str], str]

WORK = 8 * OUTPUT_BYTES
"""What one render may spend: a unit for each character that it handles, and `STEP` for each operation."""
STEP = 50

SLOT_START, SLOT_END = "\x0e", "\x0f"

TOO_LARGE = "the output is larger than 1 MB. Print less, or link to the rest."
TOO_MUCH_WORK = "rendering takes too much work. Loop over fewer items, or build less text."


class RenderError(Exception):
    """Why a render failed. The text never holds a variable's value."""


class MissingError(RenderError):
    """A value that is needed is undefined or null."""


class Safe(str):
    """Text that is already markup, so it is not escaped again."""

    def __html__(self) -> str:
        return self


class Scope(Struct, kw_only=True, gc=False):
    data: dict[str, Any]
    profile: Profile | None
    extra: Mapping[str, object] | None
    locale: str
    default_timezone: str
    output: int = 0
    """Characters printed so far, in all fields."""
    work: int = 0
    slots: dict[str, str] | None = None
    """If set, a printed value is kept here and the output gets a numbered slot in its place."""

    def variable(self, name: str) -> Any:
        if name == "user":
            return self.profile and asdict(self.profile)
        if self.extra and name in self.extra:
            return self.extra[name]
        return self.data.get(name)

    def spend(self, units: int) -> None:
        self.work += units + STEP
        if self.work > WORK:
            raise RenderError(TOO_MUCH_WORK)

    def count_output(self, characters: int) -> None:
        self.output += characters
        if self.output > OUTPUT_BYTES:
            raise RenderError(TOO_LARGE)

    def printed(self, value: object, escape: Escape | None) -> str:
        text = as_text(value)
        if escape is None or is_safe(text):
            return text
        # A blank value changes how the text around it is laid out, so it stays in the outline.
        if self.slots is None or not text.strip():
            return escape(text)
        self.spend(len(text))
        return self.slots.setdefault(text, f"{SLOT_START}{len(self.slots)}{SLOT_END}")


def is_safe(text: object) -> bool:
    # Text that comes back from the engine has the engine's own class.
    return type(text) is not str and hasattr(text, "__html__")


def as_text(value: object) -> str:
    if isinstance(value, str):
        return value
    if value is None:
        raise MissingError
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**63:
        # The engine hands over 5.0 as 5, and a value must print the same way in every template.
        return str(int(value))
    return str(value) if isinstance(value, int | float) else as_json(value)


def _unmarked(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError("not data")
    return str(value)


_encode = json.Encoder(enc_hook=_unmarked).encode


def as_json(value: object) -> str:
    return _encode(value).decode()


def size_of(value: object) -> int:
    if isinstance(value, str):
        return len(value)
    return len(_encode(value)) if isinstance(value, list | dict | tuple) else 0
