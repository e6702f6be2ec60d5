"""The routes that list and replay dead letters."""

from tidings.api.routing import ApiCall, Routes
from tidings.model.features.dead_letters import Replayed, ReplayRequest
from tidings.model.features.notifications import DeliveryView, ListQuery
from tidings.model.paging import Page

route = Routes("operations")


@route("GET", "/v1/dead-letters", "read")
async def list_dead_letters(call: ApiCall, query: ListQuery) -> Page[DeliveryView]:
    """List the dead letters that have not been replayed, newest first."""
    return await call.tidings.dead_letters.list(query)


@route("POST", "/v1/dead-letters/replay", "admin")
async def replay_dead_letters(call: ApiCall, body: ReplayRequest) -> Replayed:
    """Replay dead letters: by id, by filter, or all."""
    return await call.tidings.dead_letters.replay(body)
