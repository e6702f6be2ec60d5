"""The route that lists the requests refused from the SQL outbox."""

from tidings.api.routing import ApiCall, Routes
from tidings.model.features.outbox import Refusal
from tidings.model.paging import Page, Paging

route = Routes("refusals")


@route("GET", "/v1/refusals", "read")
async def list_refusals(call: ApiCall, query: Paging) -> Page[Refusal]:
    """List what the SQL function `tidings.enqueue` took and could not be accepted, newest first."""
    return await call.tidings.dead_letters.refusals(query)
