"""The client's methods for the overview."""

from tidings.client.answers import answer
from tidings.client.operation import Mode, Request, Section, operation
from tidings.model.features.operations import Overview


class Monitor(Section[Mode]):
    @operation
    def overview(self) -> Request[Overview]:
        return Request("GET", "/v1/overview", answer(Overview))
