"""Reads and marks inboxes, for a back end that names the user or a browser that holds a token."""

from collections.abc import AsyncGenerator

from msgspec import Struct

from tidings.engine.core.paging import numeric_position, page_of
from tidings.engine.core.wiring import Core
from tidings.engine.inbox import queries as inbox_queries
from tidings.engine.inbox.items import view_of
from tidings.engine.inbox.live import LiveUpdates, event_id, version_in
from tidings.engine.inbox.queries import Box
from tidings.engine.users import queries as user_queries
from tidings.model.clock import NEVER, to_datetime
from tidings.model.codec import Given, from_plain, parsed
from tidings.model.errors import NotFoundError, TidingsError
from tidings.model.features.inbox import (
    InboxCount,
    InboxEvent,
    InboxItem,
    InboxPage,
    InboxQuery,
    InboxToken,
    Mark,
)
from tidings.model.limits import check_id
from tidings.store.database import Transaction

_PURPOSE = "inbox"


class TokenHolder(Struct, array_like=True, frozen=True):
    """What a token stands for.

    User numbers are never reused, so a new user with the same id gains nothing.
    """

    user_number: int
    expires_at: int


Owner = str | int | TokenHolder
"""A user's id, or the holder of a token."""


class Inboxes:
    """Lists, marks and watches users' inboxes, and makes the tokens with which browsers do so."""

    def __init__(self, core: Core) -> None:
        self._core = core
        self._live = LiveUpdates(core)

    async def token(self, user_id: str | int) -> InboxToken:
        """Makes a token that lets a browser read and mark this user's inbox only, for `inbox.token_ttl`."""
        core = self._core
        number = await core.db.read(_number_of, user_id)
        holder = TokenHolder(number, core.clock.now() + core.config.inbox.token_ttl.ms)
        return InboxToken(core.hasher.sign(_PURPOSE, holder), to_datetime(holder.expires_at))

    def holder_of(self, token: str) -> TokenHolder:
        holder = self._core.hasher.verified(_PURPOSE, token, TokenHolder)
        if holder is None:
            detail = "This needs an inbox token, from POST /v1/users/{id}/inbox/token."
            raise TidingsError("unauthorized", detail, status=401)
        if holder.expires_at <= self._core.clock.now():
            raise TidingsError("token_expired", "This token has expired. Ask for a new one.", status=401)
        return holder

    async def count(self, owner: Owner) -> InboxCount:
        return InboxCount((await self._core.db.read(_box_of, owner)).unread)

    async def mark(self, owner: Owner, item_id: str, mark: Mark) -> InboxItem:
        """Marks an item. Archiving also marks it as read, and `unread` brings it back from the archive."""
        checked: Mark = from_plain(mark, Mark, at="mark")  # type: ignore[arg-type]
        return await self._core.db.write(_mark, owner, check_id(item_id, "item_id"), checked)

    async def mark_all_read(self, owner: Owner) -> InboxCount:
        return await self._core.db.write(_mark_all_read, owner)

    async def watch(
        self, owner: Owner, last_event_id: str | None = None
    ) -> AsyncGenerator[list[InboxEvent], None]:
        """Streams groups of changes, until a holder's token expires. An empty group is a keep-alive."""
        number = await self._core.db.read(_number_of, owner)
        since = version_in(last_event_id, number) if last_event_id else None
        return self._live.events(number, since, owner.expires_at if isinstance(owner, TokenHolder) else NEVER)

    async def list(self, owner: Owner, query: Given[InboxQuery] | None = None) -> InboxPage:
        """Returns a page of items, newest first."""
        return await self._core.db.read(_page, owner, parsed(query or {}, InboxQuery))

    async def close(self) -> None:
        """Ends all streams."""
        await self._live.close()


async def _number_of(tx: Transaction, owner: Owner) -> int:
    if isinstance(owner, TokenHolder):
        if not await user_queries.by_number(tx, [owner.user_number]):
            raise TidingsError("unauthorized", "This token's user has been deleted.", status=401)
        return owner.user_number
    user_id = check_id(owner, "id")
    if user_id not in (numbers := await user_queries.numbers_of(tx, [user_id])):
        raise NotFoundError("user", user_id)
    return numbers[user_id]


async def _box_of(tx: Transaction, owner: Owner) -> Box:
    number = await _number_of(tx, owner)
    return (await inbox_queries.boxes(tx, [number]))[number]


async def _locked_box_of(tx: Transaction, owner: Owner) -> Box:
    number = await _number_of(tx, owner)
    return (await inbox_queries.lock_boxes(tx, [number])).get(number) or Box(number)


async def _page(tx: Transaction, owner: Owner, query: InboxQuery) -> InboxPage:
    box = await _box_of(tx, owner)
    before = numeric_position(query.cursor, box.version + 1)
    found = [
        view_of(item, box)
        for item in await inbox_queries.newest(tx, box, query.show, before, query.limit + 1)
    ]
    page = page_of(found, query.limit, lambda item: str(item.position))
    return InboxPage(page.items, page.next_cursor, box.unread, event_id(box.user_number, box.version))


async def _mark(tx: Transaction, owner: Owner, item_id: str, mark: Mark) -> InboxItem:
    box = await _locked_box_of(tx, owner)
    found = [item for item in await inbox_queries.load(tx, [item_id]) if item.user_number == box.user_number]
    if not found or not box.version:
        raise NotFoundError("inbox item", item_id)
    item = found[0]
    was_unread = item.is_unread(box)
    unread = was_unread if mark == "unarchive" else mark == "unread"
    archived = item.archived if mark == "read" else int(mark == "archive")
    if (unread, archived) != (was_unread, item.archived):
        box.version += 1
        box.unread += unread - was_unread
        item.changed, item.archived = box.version, archived
        item.unread_since = box.all_read if unread else None
        await inbox_queries.save_marks(tx, item)
        await inbox_queries.save_boxes(tx, [box])
    return view_of(item, box)


async def _mark_all_read(tx: Transaction, owner: Owner) -> InboxCount:
    box = await _locked_box_of(tx, owner)
    if box.unread:
        box.version += 1
        box.unread, box.all_read = 0, box.version
        await inbox_queries.save_boxes(tx, [box])
    return InboxCount(0)
