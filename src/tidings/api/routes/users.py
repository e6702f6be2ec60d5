from typing import Any, Generic, TypeVar

from msgspec import Raw

from tidings.api.routing import Call, Results, Routes, SavedResults
from tidings.model.codec import Input
from tidings.model.recipient import Recipient
from tidings.model.user import Device, PreferencesPatch, UserPatch
from tidings.model.views import PreferencesView, UserView

T = TypeVar("T")

route = Routes()


class UserBatch(Input, Generic[T]):
    users: list[T]


class PreferencesBatch(Input, Generic[T]):
    preferences: list[T]


@route("POST", "/v1/users/batch", "users", shown_body=UserBatch[UserPatch])
async def patch_users(call: Call, body: UserBatch[Raw]) -> SavedResults:
    """Patch or create up to 1,000 users."""
    return Results(await call.tidings.users.batch(body.users))


@route("PUT", "/v1/users/{id}", "users")
async def put_user(call: Call, id: str, body: UserPatch) -> UserView:
    """Create a user or replace their profile.

    Preferences stay, and so do devices unless they are given.
    """
    return await call.tidings.users.put(id, body)


@route("PATCH", "/v1/users/{id}", "users")
async def patch_user(call: Call, id: str, body: UserPatch) -> UserView:
    """Create a user or change some of their fields.

    `attributes` and `addresses` merge by key, and null removes.
    """
    return await call.tidings.users.patch(id, body)


@route("GET", "/v1/users/{id}", "read")
async def get_user(call: Call, id: str) -> UserView:
    """Get a user."""
    return await call.tidings.users.get(id)


@route("DELETE", "/v1/users/{id}", "users", audited=True)
async def delete_user(call: Call, id: str) -> None:
    """Erase a user and cancel what waits for them.

    Their opt-outs and blocks stay, under a hash of the address.
    """
    await call.tidings.users.delete(id)


@route("GET", "/v1/users/{id}/export", "users", audited=True)
async def export_user(call: Call, id: str) -> dict[str, Any]:
    """Export all that is held on a user."""
    return await call.tidings.users.export(id)


# The address is in the body, so that it reaches neither a proxy's log nor the audit log.
@route("POST", "/v1/addresses/erase", "users", audited=True)
async def erase_address(call: Call, body: Recipient) -> None:
    """Erase a recipient who has no user, and cancel what waits for them.

    Their opt-outs and blocks stay, under a hash of the address.
    """
    await call.tidings.users.erase_address(body)


@route("POST", "/v1/addresses/export", "users", audited=True)
async def export_address(call: Call, body: Recipient) -> dict[str, Any]:
    """Export all that is held on a recipient who has no user."""
    return await call.tidings.users.export_address(body)


@route("POST", "/v1/users/{id}/devices", "users")
async def add_device(call: Call, id: str, body: Device) -> UserView:
    """Register a device, or refresh its `last_seen`."""
    return await call.tidings.users.add_device(id, body)


@route("DELETE", "/v1/users/{id}/devices", "users")
async def remove_device(call: Call, id: str, body: Device) -> UserView:
    """Remove a device from a user."""
    return await call.tidings.users.remove_device(id, body)


@route("GET", "/v1/users/{id}/preferences", "read")
async def get_preferences(call: Call, id: str) -> PreferencesView:
    """Get a user's choices, each with its time and source."""
    return await call.tidings.preferences.get(id)


@route("PATCH", "/v1/users/{id}/preferences", "users")
async def patch_preferences(call: Call, id: str, body: PreferencesPatch) -> PreferencesView:
    """Change a user's opt-outs, consent or quiet hours."""
    return await call.tidings.preferences.patch(id, body)


@route("POST", "/v1/preferences/batch", "users", shown_body=PreferencesBatch[PreferencesPatch])
async def patch_many_preferences(call: Call, body: PreferencesBatch[Raw]) -> SavedResults:
    """Change the preferences of up to 1,000 users."""
    return Results(await call.tidings.preferences.batch(body.preferences))
