"""A provider whose answers a test decides."""

import asyncio
from collections import deque

from tidings.model.codec import from_plain
from tidings.model.message import Failure, Fault, Sent
from tidings.providers.base import Provider, ProviderContext, ProviderSettings

TRANSIENT = Failure(Fault.TRANSIENT, "503 try later")
UNKNOWN = Failure(Fault.UNKNOWN, "timed out")
REJECTED = Failure(Fault.REJECTED, "400 never")
SETUP = Failure(Fault.SETUP, "401 bad credentials")
DEAD = Failure(Fault.DEAD_ADDRESS, "no such address")


class Scripted(Provider):
    """An answer is an outcome, an exception to raise, or a function from the message to one of those."""

    def __init__(self, route, name=None, **settings):
        super().__init__(
            name or route.replace(":", "-"), from_plain(settings, ProviderSettings), ProviderContext()
        )
        self.route = route
        self.answer = Sent()
        self.calls = []
        """Every message that it was given."""
        self.sent = []
        """Those that it accepted."""
        self._script = deque()
        self._held = None

    def script(self, *answers):
        """The next answers. After them it gives `answer`."""
        self._script.extend(answers)

    def hold(self):
        """Calls hang from now on, until they are released."""
        self._held = deque()

    def release(self, count=None):
        """Lets the oldest `count` calls end, or all and those to come."""
        held = self._held
        if count is None:
            self._held, count = None, len(held or ())
        for _ in range(count):
            if not (call := held.popleft()).cancelled():
                call.set_result(None)

    async def send(self, message):
        self.calls.append(message)
        if self._held is not None:
            self._held.append(asyncio.get_running_loop().create_future())
            await self._held[-1]
        answer = self._script.popleft() if self._script else self.answer
        outcome = answer(message) if callable(answer) else answer
        if isinstance(outcome, Exception):
            raise outcome
        if isinstance(outcome, Sent):
            self.sent.append(message)
        return outcome
