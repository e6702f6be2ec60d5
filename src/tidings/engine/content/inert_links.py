"""Disables the unsubscribe and preferences links in an answer.

Such a link changes its recipient's choices, which a key that only reads must not do.
"""

from typing import Any, TypeVar, cast

from msgspec import Struct
from msgspec.structs import asdict, replace

from tidings.engine.content.rendering import Renderer
from tidings.model.codec import to_text

T = TypeVar("T")


def with_inert_links(renderer: Renderer, answer: T) -> T:
    """Disables the links anywhere in `answer`. An inbox item or a vendor's error may quote one."""
    text = to_text(answer)
    return answer if renderer.with_inert_links(text) == text else cast(T, _rewritten(renderer, answer))


def _rewritten(renderer: Renderer, value: Any) -> Any:
    if isinstance(value, str):
        inert = renderer.with_inert_links(value)
        return value if inert == value else inert  # A subclass, such as a rate, keeps its type.
    if isinstance(value, list):
        return [_rewritten(renderer, each) for each in value]
    if isinstance(value, dict):
        return {_rewritten(renderer, name): _rewritten(renderer, each) for name, each in value.items()}
    if isinstance(value, Struct):
        return replace(value, **_rewritten(renderer, asdict(value)))
    return value
