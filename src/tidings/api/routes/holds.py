"""The routes that place and release the hold after a restore."""

from tidings.api.routing import ApiCall, Routes
from tidings.model.features.holds import HoldView, Released, ReleaseRequest

route = Routes("operations")


@route("POST", "/v1/hold", "admin")
async def place_hold(call: ApiCall) -> HoldView:
    """Hold all open work and all marketing, as after a restore."""
    return await call.tidings.hold.place()


@route("POST", "/v1/hold/release", "admin")
async def release_hold(call: ApiCall, body: ReleaseRequest) -> Released:
    """Send or cancel what is held after a restore."""
    return await call.tidings.hold.release(body)
