"""The checks through which a running template's values pass.

The engine's fuel counts instructions, not bytes, and it turns null into "None". So the rewritten source
hands every value to one of these before using it. Each takes the number of its site in the source, which
is how an error names a variable without showing it.
"""

import threading
from collections.abc import Callable, Sized
from typing import Any

from tidings.model.limits import OUTPUT_BYTES
from tidings.templates.scope import STEP, TOO_MUCH_WORK, Escape, MissingError, RenderError, Scope, size_of

NULL_ITEM = "has an item that is missing or null. Drop those with |select."


class _Running(threading.local):
    scope: Scope
    escape: Escape | None
    site: int
    """The index of the last site that a value passed."""
    lengths: dict[int, int]


running = _Running()


def use(value: Any, site: int) -> Any:
    """Guards a value that may be null, and all of which may be read or copied."""
    running.site = site
    size = size_of(value)
    # A filter that takes text apart needs dozens of bytes for each character.
    if size > OUTPUT_BYTES and isinstance(value, str):
        raise RenderError(TOO_MUCH_WORK)
    running.scope.spend(size)
    return value


def need(value: Any, site: int) -> Any:
    if use(value, site) is None:
        raise MissingError
    return value


def peek(value: Any, site: int) -> Any:
    """Guards a value that may be null, and whose contents are not read."""
    running.site = site
    running.scope.spend(len(value) if isinstance(value, str) else 0)
    return value


def present(value: Any, site: int) -> Any:
    if peek(value, site) is None:
        raise MissingError
    return value


def each(value: Any, site: int) -> Any:
    """Guards a value that is about to be looped over."""
    if not isinstance(present(value, site), Sized):
        raise RenderError("is not a list.")
    running.scope.spend(len(value) * STEP)
    return value


def without_nulls(value: Any, site: int) -> Any:
    if None in each(value, site):
        raise RenderError(NULL_ITEM)
    return value


def measured(value: Any, site: int) -> Any:
    """Guards the input of a filter that may use each of its arguments once for every item."""
    running.lengths[site] = len(value) if isinstance(need(value, site), Sized) else 1
    return value


def per_item(argument: Any, site: int) -> Any:
    running.scope.spend(size_of(argument) * (running.lengths[site] + 1))
    return argument


def show(value: Any, site: int) -> str:
    return running.scope.printed(need(value, site), running.escape)


def spend(units: int) -> str:
    running.scope.spend(units)
    return ""


def item(container: Any, key: Any) -> Any:
    """Looks a key up. Unlike the engine's own lookup, this never falls back to a Python attribute."""
    if isinstance(container, dict):
        return container.get(key)
    if isinstance(container, list | tuple | str) and type(key) is int:
        return container[key] if -len(container) <= key < len(container) else None
    return None


GUARDS: dict[str, Callable[..., Any]] = {
    guard.__name__: guard
    for guard in (use, need, peek, present, each, without_nulls, measured, per_item, show, spend, item)
}
