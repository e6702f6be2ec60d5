"""Users, and all that is kept about them."""

import builtins
from collections.abc import Sequence
from typing import Any

from tidings.client.answers import answer, nothing, results
from tidings.client.operation import Mode, Request, Section, operation, path
from tidings.model.blocks import BlockedAddress, BlockQuery, BlockView, NewBlock
from tidings.model.codec import Given
from tidings.model.errors import TidingsError
from tidings.model.inbox import InboxCount, InboxItem, InboxPage, InboxQuery, InboxToken, Mark
from tidings.model.recipient import Recipient
from tidings.model.requests import (
    Paging,
)
from tidings.model.user import Device, PreferencesPatch, UserPatch
from tidings.model.user_record import Imported, UserRecord
from tidings.model.views import (
    Page,
    PreferencesView,
    UserSaved,
    UserView,
)


class Users(Section[Mode]):
    @operation
    def put(self, user_id: str | int, user: Given[UserPatch]) -> Request[UserView]:
        return Request("PUT", path("/v1/users/{}", user_id), answer(UserView), user)

    @operation
    def patch(self, user_id: str | int, user: Given[UserPatch]) -> Request[UserView]:
        return Request("PATCH", path("/v1/users/{}", user_id), answer(UserView), user)

    @operation
    def batch(self, users: Sequence[Given[UserPatch]]) -> Request[builtins.list[UserSaved | TidingsError]]:
        return Request("POST", "/v1/users/batch", results(UserSaved), {"users": users})

    @operation
    def get(self, user_id: str | int) -> Request[UserView]:
        return Request("GET", path("/v1/users/{}", user_id), answer(UserView))

    @operation
    def export(self, user_id: str | int) -> Request[dict[str, Any]]:
        return Request("GET", path("/v1/users/{}/export", user_id), answer(dict[str, Any]))

    @operation
    def delete(self, user_id: str | int) -> Request[None]:
        return Request("DELETE", path("/v1/users/{}", user_id), nothing)

    @operation
    def erase_address(self, recipient: Given[Recipient]) -> Request[None]:
        return Request("POST", "/v1/addresses/erase", nothing, recipient)

    @operation
    def export_address(self, recipient: Given[Recipient]) -> Request[dict[str, Any]]:
        return Request("POST", "/v1/addresses/export", answer(dict[str, Any]), recipient)

    @operation
    def add_device(self, user_id: str | int, device: Given[Device]) -> Request[UserView]:
        return Request("POST", path("/v1/users/{}/devices", user_id), answer(UserView), device)

    @operation
    def remove_device(self, user_id: str | int, device: Given[Device]) -> Request[UserView]:
        return Request("DELETE", path("/v1/users/{}/devices", user_id), answer(UserView), device)


class Preferences(Section[Mode]):
    @operation
    def get(self, user_id: str | int) -> Request[PreferencesView]:
        return Request("GET", path("/v1/users/{}/preferences", user_id), answer(PreferencesView))

    @operation
    def patch(self, user_id: str | int, preferences: Given[PreferencesPatch]) -> Request[PreferencesView]:
        return Request(
            "PATCH", path("/v1/users/{}/preferences", user_id), answer(PreferencesView), preferences
        )

    @operation
    def batch(
        self, preferences: Sequence[Given[PreferencesPatch]]
    ) -> Request[builtins.list[UserSaved | TidingsError]]:
        return Request("POST", "/v1/preferences/batch", results(UserSaved), {"preferences": preferences})


class Topics(Section[Mode]):
    @operation
    def subscribe(self, topic: str, user_id: str | int) -> Request[None]:
        return Request("PUT", path("/v1/topics/{}/users/{}", topic, user_id), nothing)

    @operation
    def unsubscribe(self, topic: str, user_id: str | int) -> Request[None]:
        return Request("DELETE", path("/v1/topics/{}/users/{}", topic, user_id), nothing)

    @operation
    def subscribe_all(
        self, topic: str, user_ids: Sequence[str | int]
    ) -> Request[builtins.list[UserSaved | TidingsError]]:
        return Request("POST", path("/v1/topics/{}/users", topic), results(UserSaved), {"user_ids": user_ids})

    @operation
    def unsubscribe_all(
        self, topic: str, user_ids: Sequence[str | int]
    ) -> Request[builtins.list[UserSaved | TidingsError]]:
        return Request(
            "DELETE", path("/v1/topics/{}/users", topic), results(UserSaved), {"user_ids": user_ids}
        )

    @operation
    def members(self, topic: str, paging: Given[Paging] | None = None) -> Request[Page[str]]:
        return Request("GET", path("/v1/topics/{}/users", topic), answer(Page[str]), query=paging)

    @operation
    def of_user(self, user_id: str | int) -> Request[Page[str]]:
        return Request("GET", path("/v1/users/{}/topics", user_id), answer(Page[str]))


class Inbox(Section[Mode]):
    @operation
    def list(self, owner: str | int, query: Given[InboxQuery] | None = None) -> Request[InboxPage]:
        return Request("GET", path("/v1/users/{}/inbox", owner), answer(InboxPage), query=query)

    @operation
    def count(self, owner: str | int) -> Request[InboxCount]:
        return Request("GET", path("/v1/users/{}/inbox/count", owner), answer(InboxCount))

    @operation
    def mark(self, owner: str | int, item_id: str, mark: Mark) -> Request[InboxItem]:
        return Request(
            "POST", path("/v1/users/{}/inbox/items/{}/{}", owner, item_id, mark), answer(InboxItem)
        )

    @operation
    def mark_all_read(self, owner: str | int) -> Request[InboxCount]:
        return Request("POST", path("/v1/users/{}/inbox/read-all", owner), answer(InboxCount))

    @operation
    def token(self, user_id: str | int) -> Request[InboxToken]:
        return Request("POST", path("/v1/users/{}/inbox/token", user_id), answer(InboxToken))


class Blocks(Section[Mode]):
    @operation
    def list(self, query: Given[BlockQuery] | None = None) -> Request[Page[BlockView]]:
        return Request("GET", "/v1/blocks", answer(Page[BlockView]), query=query)

    @operation
    def add(self, block: Given[NewBlock]) -> Request[BlockView]:
        return Request("POST", "/v1/blocks", answer(BlockView), block)

    @operation
    def batch(self, given: Sequence[Given[NewBlock]]) -> Request[builtins.list[BlockView | TidingsError]]:
        return Request("POST", "/v1/blocks/batch", results(BlockView), {"blocks": given})

    @operation
    def remove(self, block: str | Given[BlockedAddress]) -> Request[None]:
        """By its id, or by channel and address."""
        if isinstance(block, str):
            return Request("DELETE", path("/v1/blocks/{}", block), nothing)
        return Request("DELETE", "/v1/blocks", nothing, block)


class Imports(Section[Mode]):
    @operation
    def apply(
        self, records: Sequence[Given[UserRecord]], *, dry_run: bool = False
    ) -> Request[builtins.list[Imported | TidingsError]]:
        return Request("POST", "/v1/users/import", results(Imported), {"users": records, "dry_run": dry_run})

    @operation
    def records(self, paging: Given[Paging] | None = None) -> Request[Page[UserRecord]]:
        return Request("GET", "/v1/users", answer(Page[UserRecord]), query=paging)
