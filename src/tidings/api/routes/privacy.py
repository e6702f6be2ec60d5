"""The routes that erase and export personal data."""

from typing import Any

from tidings.api.routing import ApiCall, Routes
from tidings.model.features.privacy import Recipient

route = Routes("users")


@route("DELETE", "/v1/users/{id}", "users", audited=True)
async def delete_user(call: ApiCall, id: str) -> None:
    """Erase a user and cancel what waits for them.

    Their opt-outs and blocks stay, under a hash of the address.
    """
    await call.tidings.users.delete(id)


@route("GET", "/v1/users/{id}/export", "users", audited=True)
async def export_user(call: ApiCall, id: str) -> dict[str, Any]:
    """Export all that is held on a user."""
    return await call.tidings.users.export(id)


# The address is in the body, so that it reaches neither a proxy's log nor the audit log.
@route("POST", "/v1/addresses/erase", "users", audited=True)
async def erase_address(call: ApiCall, body: Recipient) -> None:
    """Erase a recipient who has no user, and cancel what waits for them.

    Their opt-outs and blocks stay, under a hash of the address.
    """
    await call.tidings.users.erase_address(body)


@route("POST", "/v1/addresses/export", "users", audited=True)
async def export_address(call: ApiCall, body: Recipient) -> dict[str, Any]:
    """Export all that is held on a recipient who has no user."""
    return await call.tidings.users.export_address(body)
