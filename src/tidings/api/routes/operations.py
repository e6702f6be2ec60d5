"""The route that gives the overview of queues and providers."""

from tidings.api.routing import ApiCall, Routes
from tidings.model.features.operations import Overview

route = Routes("monitor")


@route("GET", "/v1/overview", "read")
async def get_overview(call: ApiCall) -> Overview:
    """See the queues, the providers and the last ten minutes of sending, across all nodes."""
    return await call.tidings.monitor.overview()
