"""What an operator looks at and does."""

from tidings.client.answers import answer
from tidings.client.operation import Mode, Request, Section, operation, path
from tidings.model.codec import Given
from tidings.model.hold import HoldView, Released, ReleaseRequest
from tidings.model.keys import AuditEntry, KeyRequest, KeyView, NewKey
from tidings.model.outbox import Refusal
from tidings.model.overview import Overview
from tidings.model.requests import CaptureQuery, ListQuery, Paging, ReplayRequest
from tidings.model.views import (
    CapturedMessage,
    DeliveryView,
    Page,
    ProviderView,
    Replayed,
)


class DeadLetters(Section[Mode]):
    @operation
    def list(self, query: Given[ListQuery] | None = None) -> Request[Page[DeliveryView]]:
        return Request("GET", "/v1/dead-letters", answer(Page[DeliveryView]), query=query)

    @operation
    def replay(self, request: Given[ReplayRequest]) -> Request[Replayed]:
        return Request("POST", "/v1/dead-letters/replay", answer(Replayed), request)

    @operation
    def refusals(self, paging: Given[Paging] | None = None) -> Request[Page[Refusal]]:
        return Request("GET", "/v1/refusals", answer(Page[Refusal]), query=paging)


class Providers(Section[Mode]):
    @operation
    def list(self) -> Request[Page[ProviderView]]:
        return Request("GET", "/v1/providers", answer(Page[ProviderView]))

    @operation
    def pause(self, name: str) -> Request[ProviderView]:
        return Request("POST", path("/v1/providers/{}/pause", name), answer(ProviderView))

    @operation
    def resume(self, name: str) -> Request[ProviderView]:
        return Request("POST", path("/v1/providers/{}/resume", name), answer(ProviderView))


class Holds(Section[Mode]):
    @operation
    def place(self) -> Request[HoldView]:
        return Request("POST", "/v1/hold", answer(HoldView))

    @operation
    def release(self, request: Given[ReleaseRequest]) -> Request[Released]:
        return Request("POST", "/v1/hold/release", answer(Released), request)


class Keys(Section[Mode]):
    @operation
    def create(self, key: Given[KeyRequest]) -> Request[NewKey]:
        return Request("POST", "/v1/keys", answer(NewKey), key, repeatable=False)

    @operation
    def list(self) -> Request[Page[KeyView]]:
        return Request("GET", "/v1/keys", answer(Page[KeyView]))

    @operation
    def revoke(self, key_id: str) -> Request[KeyView]:
        return Request("POST", path("/v1/keys/{}/revoke", key_id), answer(KeyView))

    @operation
    def audit_log(self, paging: Given[Paging] | None = None) -> Request[Page[AuditEntry]]:
        return Request("GET", "/v1/audit-log", answer(Page[AuditEntry]), query=paging)


class Sandbox(Section[Mode]):
    @operation
    def messages(self, query: Given[CaptureQuery] | None = None) -> Request[Page[CapturedMessage]]:
        return Request("GET", "/v1/sandbox/messages", answer(Page[CapturedMessage]), query=query)


class Monitor(Section[Mode]):
    @operation
    def overview(self) -> Request[Overview]:
        return Request("GET", "/v1/overview", answer(Overview))
