"""Streams changes to inboxes. One poll finds the watched ones that changed, whichever node changed them.

A stream keeps only the version that it has reached, and reads on from there when its reader is ready. So
nothing piles up behind a slow one, and resuming is the same as going on.
"""

import asyncio
from collections import defaultdict
from collections.abc import AsyncGenerator
from contextlib import suppress

from tidings.engine.core.wiring import Core
from tidings.engine.inbox import queries as inbox_queries
from tidings.engine.inbox.items import view_of
from tidings.engine.inbox.queries import Box, Item
from tidings.engine.runtime.background import BackgroundTask
from tidings.engine.runtime.group_commit import GroupCommit
from tidings.model.errors import InvalidError, UnavailableError
from tidings.model.features.inbox import InboxCount, InboxEvent
from tidings.store.database import Transaction

_POLL_SECONDS = 0.25
_QUIET_MS = 25_000
"""The longest that a stream stays silent. Proxies drop a connection that is silent for much longer."""
_VERSIONS_AT_ONCE = 20
_USERS_AT_ONCE = 2000


def event_id(user_number: int, version: int) -> str:
    return f"{user_number}-{version}"


def version_in(last_event_id: str, user_number: int) -> int:
    """Returns the inbox version that an event id stands for.

    An id from another inbox, such as that of a deleted user, resumes from the start.
    """
    number, _, version = last_event_id.partition("-")
    if not (number.isdecimal() and version.isdecimal() and len(last_event_id) < 36 and len(version) < 18):
        raise InvalidError("last_event_id", "pass the id of the last event, or a page's, unchanged.")
    return int(version) if int(number) == user_number else 0


class _Watcher:
    """One open stream. The poll wakes it when its inbox is past `version`, or at `alarm_at`."""

    __slots__ = ("alarm_at", "number", "version", "woken")

    def __init__(self, number: int, version: int) -> None:
        self.number = number
        self.version = version
        self.alarm_at = 0
        self.woken = asyncio.Event()


class LiveUpdates:
    """The open streams of this node, and the background task that polls for them."""

    def __init__(self, core: Core) -> None:
        self._core = core
        self._watchers: set[_Watcher] = set()
        self._closed = False
        self._polling = BackgroundTask("Watching inboxes", self._poll)
        self._reads: GroupCommit[tuple[int, int | None], tuple[Box, list[Item]]] = GroupCommit(
            lambda wanted: core.db.read(_changes, wanted), size=100
        )

    async def events(
        self, number: int, since: int | None, until: int
    ) -> AsyncGenerator[list[InboxEvent], None]:
        """Yields groups of changes after version `since`, or from now on. An empty group is a keep-alive."""
        clock, watcher = self._core.clock, _Watcher(number, since or 0)
        self._watchers.add(watcher)
        self._polling.wake()
        has_sent = False
        try:
            while not self._closed and clock.now() < until:
                watcher.woken.clear()
                watcher.alarm_at = min(clock.now() + _QUIET_MS, until)
                try:
                    box, items = await self._reads.submit((number, since))
                except UnavailableError:
                    watcher.alarm_at = 0  # Tried again after the next poll.
                else:
                    start = box.version if since is None else since if since <= box.version else 0
                    reached = min(start + _VERSIONS_AT_ONCE, box.version) if since == start else start
                    must_send = reached != since or not has_sent
                    since = watcher.version = reached
                    has_sent = True
                    yield _group(box, items, start, reached) if must_send else []
                    if reached < box.version:
                        continue
                await watcher.woken.wait()
        finally:
            self._watchers.discard(watcher)

    async def close(self) -> None:
        self._closed = True
        for watcher in self._watchers:
            watcher.woken.set()
        await self._polling.stop()

    async def _poll(self) -> bool:
        await asyncio.sleep(_POLL_SECONDS)
        now, watchers = self._core.clock.now(), list(self._watchers)
        for start in range(0, len(watchers), _USERS_AT_ONCE):
            some = [each for each in watchers[start : start + _USERS_AT_ONCE] if not each.woken.is_set()]
            moved: set[int] = set()
            with suppress(UnavailableError):
                seen = [(each.number, each.version) for each in some]
                moved.update(await self._core.db.read(inbox_queries.moved_past, seen))
            for watcher in some:
                if watcher.number in moved or watcher.alarm_at <= now:
                    watcher.woken.set()
        return bool(self._watchers)


async def _changes(tx: Transaction, wanted: list[tuple[int, int | None]]) -> list[tuple[Box, list[Item]]]:
    """Returns, for each user number and version, the inbox and the items that changed next."""
    boxes = await inbox_queries.boxes(tx, {number for number, _ in wanted})
    spans = {
        (number, since, since + _VERSIONS_AT_ONCE)
        for number, since in wanted
        if since is not None and since < boxes[number].version
    }
    items: defaultdict[int, list[Item]] = defaultdict(list)
    for item in await inbox_queries.changed_within(tx, spans) if spans else ():
        items[item.user_number].append(item)
    return [(boxes[number], items[number]) for number, _ in wanted]


def _group(box: Box, items: list[Item], start: int, reached: int) -> list[InboxEvent]:
    """Returns the events that take a reader from version `start` to `reached`.

    Items are shown as they are now, so `all_read` goes first. Only the last event has an id to resume from.
    """
    count = InboxCount(box.unread)
    return [
        *([InboxEvent("all_read", count)] if start < box.all_read <= reached else []),
        *(InboxEvent("item", view_of(item, box)) for item in items if start < item.changed <= reached),
        InboxEvent("count", count, event_id(box.user_number, reached)),
    ]
