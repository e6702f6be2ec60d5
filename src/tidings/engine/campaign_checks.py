"""Finds what would keep a campaign's template from rendering for everyone, before it gets to any user."""

import asyncio
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from tidings.engine.context import Context
from tidings.engine.rendering import Source
from tidings.model.addresses import normalize_locale
from tidings.model.delivery import Delivery, Lane
from tidings.model.errors import TemplateError
from tidings.model.user import Profile
from tidings.templates import ExpressionError
from tidings.templates.user_reads import UserPath

_ANYONE = Profile("0", "Name", "name@example.com", "+12025550143", "UTC")
_UNTRANSLATED = "und"
_STAND_INS: tuple[Any, ...] = (1, "text", [], {})
_MOST_RENDERS = 40


async def check_data_suffices(context: Context, source: Source, lane: Lane) -> None:
    """Raises what would fail for everyone of a locale. What depends on the user fails only for some."""
    for locale in (_UNTRANSLATED, *map(normalize_locale, source.template.template.locales)):
        anyone = replace(_ANYONE, locale=locale, attributes={}, addresses={})
        await asyncio.to_thread(_check_locale, context, source, lane, anyone)


def render_error(
    context: Context, source: Source, lane: Lane, profile: Profile | None
) -> TemplateError | None:
    delivery = Delivery("0", lane.key, None, None, "", 0, "ready", None, 0)
    try:
        context.renderer.message(delivery, lane, source, profile, None)
    except TemplateError as error:
        return error
    return None


def reads_user(source: Source, lane: Lane) -> bool:
    return "user" in source.template.variables(lane.channel.name)


def _check_locale(context: Context, source: Source, lane: Lane, anyone: Profile) -> None:
    """A render stops at its first error, so each value that the made-up user lacks gets a stand-in."""
    untried: dict[UserPath, Iterator[Any]] = {}
    for _ in range(_MOST_RENDERS):
        if (error := render_error(context, source, lane, anyone)) is None:
            return
        if not reads_user(source, lane):
            raise error
        if not isinstance(error, ExpressionError):
            return  # It is blank or too large, which it need not be for a real user.
        if (path := error.user_path) is None:
            raise error
        stand_in = next(untried.setdefault(path, iter(_STAND_INS)), None)
        if stand_in is None or not _give(anyone, path, stand_in):
            return


def _give(profile: Profile, path: UserPath, value: Any) -> bool:
    """Returns False if the path leads to none of a user's attributes or addresses."""
    if len(path) < 2 or path[0] not in ("attributes", "addresses"):
        return False
    holder = getattr(profile, path[0])
    for key in path[1:-1]:
        inner = holder.get(key)
        holder[key] = dict(inner) if isinstance(inner, dict) else {}
        holder = holder[key]
    holder[path[-1]] = value
    return True
