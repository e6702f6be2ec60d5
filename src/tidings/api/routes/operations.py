from tidings.api.routing import Call, Routes
from tidings.model.hold import HoldView, Released, ReleaseRequest
from tidings.model.requests import CaptureQuery, ListQuery, ReplayRequest
from tidings.model.views import CapturedMessage, DeliveryView, Page, ProviderView, Replayed

route = Routes()


@route("GET", "/v1/dead-letters", "read")
async def list_dead_letters(call: Call, query: ListQuery) -> Page[DeliveryView]:
    """List the dead letters that have not been replayed, newest first."""
    return await call.tidings.dead_letters.list(query)


@route("POST", "/v1/dead-letters/replay", "admin")
async def replay_dead_letters(call: Call, body: ReplayRequest) -> Replayed:
    """Replay dead letters: by id, by filter, or all."""
    return await call.tidings.dead_letters.replay(body)


@route("GET", "/v1/providers", "read")
async def list_providers(call: Call) -> Page[ProviderView]:
    """List the providers with their health."""
    return await call.tidings.providers.list()


@route("POST", "/v1/providers/{name}/pause", "admin")
async def pause_provider(call: Call, name: str) -> ProviderView:
    """Pause a provider. The next one takes over, or its work waits."""
    return await call.tidings.providers.pause(name)


@route("POST", "/v1/providers/{name}/resume", "admin")
async def resume_provider(call: Call, name: str) -> ProviderView:
    """Resume a provider."""
    return await call.tidings.providers.resume(name)


@route("POST", "/v1/hold", "admin")
async def place_hold(call: Call) -> HoldView:
    """Hold all open work and all marketing, as after a restore."""
    return await call.tidings.hold.place()


@route("POST", "/v1/hold/release", "admin")
async def release_hold(call: Call, body: ReleaseRequest) -> Released:
    """Send or cancel what is held after a restore."""
    return await call.tidings.hold.release(body)


@route("GET", "/v1/sandbox/messages", "admin")
async def list_captured_messages(call: Call, query: CaptureQuery) -> Page[CapturedMessage]:
    """List what a sandbox kept instead of sending, login codes included."""
    return await call.tidings.sandbox.messages(query)
