"""Decides when a digest closes, and which of its events go into one message."""

from collections.abc import Callable, Sequence
from datetime import datetime, time, timedelta
from typing import get_args

from tidings.model.clock import to_datetime, zone
from tidings.model.template import Digest, Weekday
from tidings.policy.local_time import at_wall_time

_WEEKDAYS = get_args(Weekday)

_MOST_TRIES = 20
"""This many renders are enough to find one bad event among a hundred by halving."""


def closes_at(digest: Digest, zone_name: str, now: int) -> int:
    """Returns when a digest that opens now closes."""
    if digest.at is None:
        return now + (digest.window.ms if digest.window else 0)
    today = to_datetime(now).astimezone(zone(zone_name)).date()
    days = (today + timedelta(days=ahead) for ahead in range(8))
    wall = time(digest.at.hour, digest.at.minute)
    times = (
        at_wall_time(datetime.combine(day, wall), zone_name)
        for day in days
        if digest.on in (None, _WEEKDAYS[day.weekday()])
    )
    return next(each for each in times if each > now)


def renderable_part(events: Sequence[str], renders: Callable[[list[str]], bool]) -> list[str]:
    """Picks events that render together, preferring older ones. Returns none only if none renders alone."""
    kept: list[str] = []
    groups, tries = [events], 0
    while groups and (tries < _MOST_TRIES or not kept):
        group = groups.pop()
        tries += 1
        if renders([*kept, *group]):
            kept += group
        elif middle := len(group) // 2:
            groups += [group[middle:], group[:middle]]
    return kept
