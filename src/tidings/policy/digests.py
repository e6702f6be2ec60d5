"""When a digest closes, and how much one message of it can hold."""

from collections.abc import Callable, Sequence
from datetime import datetime, time, timedelta
from typing import get_args

from tidings.model.clock import to_datetime, zone
from tidings.model.codec import to_json
from tidings.model.limits import DATA_BYTES
from tidings.model.template import Content, Digest, Weekday
from tidings.policy.local_time import at_wall_time

_WEEKDAYS = get_args(Weekday)

# What the channels' providers take. Push and Teams need room for an envelope around the content.
_LONGEST_TEXT = {"sms": 1600, "whatsapp": 1600, "discord": 2000, "telegram": 4096, "slack": 40_000}
_MOST_BYTES = {"inbox": DATA_BYTES, "push": 3700, "teams": 26 * 1024}

_MOST_TRIES = 20
"""Enough to find one bad event among a hundred by halving."""


def closes_at(digest: Digest, zone_name: str, now: int) -> int:
    """For one that opens now."""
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


def fits_channel(channel: str, content: Content) -> bool:
    if channel in _LONGEST_TEXT:
        return len(content.get("text") or "") <= _LONGEST_TEXT[channel]
    return channel not in _MOST_BYTES or len(to_json(content)) <= _MOST_BYTES[channel]


def renderable_part(events: Sequence[str], renders: Callable[[list[str]], bool]) -> list[str]:
    """Some of the events that render together, preferring older ones. Empty only if none renders alone."""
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
