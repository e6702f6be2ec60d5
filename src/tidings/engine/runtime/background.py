"""Runs one step of background work whenever it is asked to, never twice at once."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from tidings.model.errors import UnavailableError

log = logging.getLogger("tidings")

_PAUSE_AFTER_ERROR = 0.5


class BackgroundTask:
    """Calls `step` after each `wake`, and again for as long as it returns True.

    A step that raises is logged, and tried again after a pause. `name` is what the log calls the task.
    """

    def __init__(self, name: str, step: Callable[[], Awaitable[bool]]) -> None:
        self._name = name
        self._step = step
        self._wanted = False
        self._stopped = False
        self.task: asyncio.Task[None] | None = None
        """The running task, or None while there is nothing to do."""
        self.error: Exception | None = None
        """What the latest step raised, or None if it succeeded."""

    def wake(self) -> None:
        """Asks for a step. If one is running, another follows it."""
        self._wanted = True
        if self.task is None and not self._stopped:
            self.task = asyncio.get_running_loop().create_task(self._run())

    async def stop(self, grace_seconds: float | None = None) -> None:
        """Stops for good. A step that has begun gets `grace_seconds` to end, and is then canceled."""
        self._stopped = True
        if task := self.task:
            await asyncio.wait([task], timeout=grace_seconds)
            task.cancel()
            await asyncio.wait([task])

    async def _run(self) -> None:
        try:
            while self._wanted and not self._stopped:
                self._wanted = False
                try:
                    more = await self._step()
                    self.error = None
                except Exception as error:
                    self._report(error)
                    more = True
                    await asyncio.sleep(_PAUSE_AFTER_ERROR)
                self._wanted |= more
        finally:
            self.task = None

    def _report(self, error: Exception) -> None:
        if type(error) is not type(self.error):  # Once, not twice a second for as long as it lasts.
            if isinstance(error, UnavailableError):
                log.warning("%s waits. %s", self._name, error.detail)
            else:
                log.error("%s failed and will be tried again.", self._name, exc_info=error)
        self.error = error
