"""The routes that read and change the suppression list."""

from typing import Generic, TypeVar

from msgspec import Raw

from tidings.api.routing import ApiCall, Results, Routes
from tidings.model.codec import Input
from tidings.model.errors import TidingsError
from tidings.model.features.suppression import BlockedAddress, BlockQuery, BlockView, NewBlock
from tidings.model.paging import Page

T = TypeVar("T")

route = Routes("blocks")


class BlockBatch(Input, Generic[T]):
    blocks: list[T]


@route("GET", "/v1/blocks", "read")
async def list_blocks(call: ApiCall, query: BlockQuery) -> Page[BlockView]:
    """List the blocked addresses, newest first."""
    return await call.tidings.blocks.list(query)


@route("POST", "/v1/blocks", "users")
async def add_block(call: ApiCall, body: NewBlock) -> BlockView:
    """Block an address. Nothing is sent there, not even a login code."""
    return await call.tidings.blocks.add(body)


@route("DELETE", "/v1/blocks", "users")
async def remove_block_of_address(call: ApiCall, body: BlockedAddress) -> None:
    """Unblock an address."""
    await call.tidings.blocks.remove(body)


@route("POST", "/v1/blocks/batch", "users", shown_body=BlockBatch[NewBlock])
async def add_blocks(call: ApiCall, body: BlockBatch[Raw]) -> Results[BlockView | TidingsError]:
    """Block up to 1,000 addresses."""
    return Results(await call.tidings.blocks.batch(body.blocks))


@route("DELETE", "/v1/blocks/{id}", "users")
async def remove_block(call: ApiCall, id: str) -> None:
    """Remove a block by its id, which also works when its address is masked or erased."""
    await call.tidings.blocks.remove(id)
