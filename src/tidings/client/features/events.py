"""The client's methods for CloudEvents."""

from tidings.client.answers import answer
from tidings.client.operation import Mode, Request, Section, operation
from tidings.model.codec import Given
from tidings.model.features.events import CloudEvent, EventAccepted


class Events(Section[Mode]):
    @operation
    def send(self, event: Given[CloudEvent]) -> Request[EventAccepted]:
        return Request("POST", "/v1/events", answer(EventAccepted), event)
