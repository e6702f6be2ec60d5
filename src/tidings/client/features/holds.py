"""The client's methods for the hold after a restore."""

from tidings.client.answers import answer
from tidings.client.operation import Mode, Request, Section, operation
from tidings.model.codec import Given
from tidings.model.features.holds import HoldView, Released, ReleaseRequest


class Holds(Section[Mode]):
    @operation
    def place(self) -> Request[HoldView]:
        return Request("POST", "/v1/hold", answer(HoldView))

    @operation
    def release(self, request: Given[ReleaseRequest]) -> Request[Released]:
        return Request("POST", "/v1/hold/release", answer(Released), request)
