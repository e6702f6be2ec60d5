"""Pages lists by cursor. A cursor is the sort key of the last item that was shown."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from tidings.model.errors import InvalidError
from tidings.model.paging import Page

T = TypeVar("T")


def page_of(found: Sequence[T], limit: int, cursor_of: Callable[[T], str]) -> Page[T]:
    """Returns a page of the first `limit` items. `found` must hold more if there is another page."""
    return Page(list(found[:limit]), cursor_of(found[limit - 1]) if len(found) > limit else None)


def position(cursor: str | None, start: str) -> str:
    """Returns the sort key that a cursor holds, or `start` for the first page."""
    if cursor and not cursor.isprintable():
        raise bad_cursor()
    return cursor or start


def numeric_position(cursor: str | None, start: int) -> int:
    if cursor and not (cursor.isdecimal() and len(cursor) < 18):
        raise bad_cursor()
    return int(cursor or start)


def bad_cursor() -> InvalidError:
    return InvalidError("cursor", "pass the next_cursor of the page before, unchanged.")
