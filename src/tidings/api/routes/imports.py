"""The routes that import and export users."""

from typing import Generic, TypeVar

from msgspec import Raw

from tidings.api.routing import ApiCall, Results, Routes
from tidings.model.codec import Input
from tidings.model.errors import TidingsError
from tidings.model.features.imports import Imported, UserRecord
from tidings.model.paging import Page, Paging

T = TypeVar("T")

route = Routes("imports")


class UserImport(Input, Generic[T]):
    users: list[T]
    dry_run: bool = False


@route("POST", "/v1/users/import", "users", shown_body=UserImport[UserRecord])
async def import_users(call: ApiCall, body: UserImport[Raw]) -> Results[Imported | TidingsError]:
    """Import up to 1,000 users with their devices, topics and choices.

    A record without an id is matched by address. Nothing is removed, and no opt-out is lifted.
    """
    return Results(await call.tidings.imports.apply(body.users, dry_run=body.dry_run))


@route("GET", "/v1/users", "read")
async def export_users(call: ApiCall, query: Paging) -> Page[UserRecord]:
    """List all users, oldest first, as records that can be imported."""
    return await call.tidings.imports.records(query)
