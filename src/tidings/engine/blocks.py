"""The list of blocked addresses, as operators see and change it."""

import builtins
import re
from collections.abc import Sequence
from contextlib import suppress

from tidings.engine import blocking
from tidings.engine.blocking import AddressNews
from tidings.engine.bulk import in_chunks
from tidings.engine.context import Context
from tidings.engine.paging import bad_cursor, page_of
from tidings.engine.standings import other_keys
from tidings.engine.user_checks import checked_address
from tidings.model.blocks import BlockedAddress, BlockQuery, BlockView, NewBlock
from tidings.model.channels import channel_named
from tidings.model.clock import NEVER, to_datetime
from tidings.model.codec import Given, parsed
from tidings.model.errors import InvalidError, NotFoundError, TidingsError
from tidings.model.views import Page
from tidings.policy.blocks import Happening
from tidings.store import blocks
from tidings.store.blocks import Block
from tidings.store.database import Transaction

_ID = re.compile(r"[0-9a-f]{16}")
_CURSOR = re.compile(rf"([0-9]{{1,16}})-({_ID.pattern})")


class Blocks:
    def __init__(self, context: Context) -> None:
        self._context = context

    async def list(self, query: Given[BlockQuery] | None = None) -> Page[BlockView]:
        """Newest first. An address may be given in any spelling that its channel accepts."""
        wanted, db = parsed(query or {}, BlockQuery), self._context.db
        if wanted.channel is not None:
            self._context.routing.channel(wanted.channel, "channel")
        if wanted.address is not None:
            found = await db.read(blocks.by_key, self._keys_of(wanted.address, wanted.channel))
            return Page([_view(block) for block in sorted(found, key=lambda block: -block.blocked_at)])
        found = await db.read(blocks.newest, wanted.channel, _position(wanted.cursor), wanted.limit + 1)
        page = page_of(found, wanted.limit, lambda block: f"{block.blocked_at}-{_id_of(block.address_key)}")
        return Page([_view(block) for block in page.items], page.next_cursor)

    async def add(self, block: Given[NewBlock]) -> BlockView:
        """An address that is already blocked keeps its record, unless that was a STOP."""
        [view] = await self._context.db.write(self._add, [self._checked(block)])
        return view

    async def batch(self, given: Sequence[Given[NewBlock]]) -> builtins.list[BlockView | TidingsError]:
        """Up to 1,000."""
        db = self._context.db
        return await in_chunks(given, "blocks", self._checked, lambda news: db.chore(self._add, news))

    async def remove(self, block: str | Given[BlockedAddress]) -> None:
        """By its id, or by its channel and address. Reports that are older cannot bring it back."""
        if isinstance(block, str):
            name, keys = block[:100], [_key_of(block)] if _ID.fullmatch(block) else []
        else:
            news = self._news(parsed(block, BlockedAddress), "removed")
            name, keys = news.channel.display(news.address or ""), [news.key, *news.other_keys]
        if not keys or not await self._context.db.write(self._remove, keys):
            raise NotFoundError("block", name)

    def _checked(self, given: Given[NewBlock]) -> AddressNews:
        block = parsed(given, NewBlock)
        return self._news(block, block.reason)

    def _news(self, block: BlockedAddress, happening: Happening) -> AddressNews:
        context = self._context
        channel = context.routing.channel(block.channel, "channel")
        if channel.uses_devices:
            raise InvalidError("channel", "a device is not blocked. Remove it from its user instead.")
        address = checked_address(context, channel, block.address, "address")
        key = context.hasher.address_key(channel, address)
        return AddressNews(happening, channel, key, address, other_keys=other_keys(context, channel, address))

    def _keys_of(self, address: str, channel: str | None) -> builtins.list[int]:
        address = re.sub(r"^ (?=[0-9])", "+", address)  # A query string reads an unescaped + as a space.
        if channel is not None:
            news = self._checked(NewBlock(channel, address))
            return [news.key, *news.other_keys]
        keys = []
        for name in self._context.routing.channels:
            with suppress(InvalidError):
                keys += self._keys_of(address, name)
        return keys

    async def _add(self, tx: Transaction, news: Sequence[AddressNews]) -> Sequence[BlockView]:
        await blocking.record(tx, self._context, news, self._context.clock.now())
        stored = {block.address_key: block for block in await blocks.by_key(tx, [each.key for each in news])}
        return [_view(stored[each.key]) for each in news]

    async def _remove(self, tx: Transaction, keys: Sequence[int]) -> bool:
        found, news = await blocks.by_key(tx, keys), []
        for block in found:
            channel = channel_named(block.channel)
            every_key = {*keys, *other_keys(self._context, channel, block.address or "")}
            news += [AddressNews("removed", channel, key, None) for key in every_key]
        await blocking.record(tx, self._context, news, self._context.clock.now())
        return bool(found)


def _view(block: Block) -> BlockView:
    block_id, blocked_at = _id_of(block.address_key), to_datetime(block.blocked_at)
    return BlockView(block_id, block.channel, block.address, block.reason, blocked_at, block.senders)


def _id_of(key: int) -> str:
    return key.to_bytes(8, signed=True).hex()


def _key_of(block_id: str) -> int:
    return int.from_bytes(bytes.fromhex(block_id), signed=True)


def _position(cursor: str | None) -> tuple[int, int]:
    if not cursor:
        return NEVER, 0
    if not (parts := _CURSOR.fullmatch(cursor)):
        raise bad_cursor()
    return int(parts[1]), _key_of(parts[2])
