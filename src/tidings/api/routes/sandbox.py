"""The route that lists the messages that a sandbox kept."""

from tidings.api.routing import ApiCall, Routes
from tidings.model.features.sandbox import CapturedMessage, CaptureQuery
from tidings.model.paging import Page

route = Routes("operations")


@route("GET", "/v1/sandbox/messages", "admin")
async def list_captured_messages(call: ApiCall, query: CaptureQuery) -> Page[CapturedMessage]:
    """List what a sandbox kept instead of sending, login codes included."""
    return await call.tidings.sandbox.messages(query)
