"""Long steps take turns, and after each the event loop is left to others.

Merely yielding is not enough: a login code needs a dozen rounds of the loop, and would meet a step in each.
"""

import asyncio
import time
from functools import lru_cache

_LONGEST_REST_SECONDS = 0.02
_BYTES_IN_A_STEP = 64 * 1024


async def take_time_slice() -> None:
    """The turn lasts until the caller next waits. The rest after it lasts as long again."""
    loop = asyncio.get_running_loop()
    lock = _lock_of(loop)
    await lock.acquire()
    began = time.monotonic()
    loop.call_soon(
        lambda: loop.call_later(min(time.monotonic() - began, _LONGEST_REST_SECONDS), lock.release)
    )


class ParseBudget:
    """For parsing many pieces of JSON: small ones share a step, and a large one has its own."""

    def __init__(self) -> None:
        self._bytes_in_step = 0

    async def before(self, size: int) -> None:
        self._bytes_in_step += size
        if self._bytes_in_step > _BYTES_IN_A_STEP:
            await take_time_slice()
            self._bytes_in_step = size

    async def end_step(self) -> None:
        """A step that stayed short needs no rest."""
        await asyncio.sleep(0)
        self._bytes_in_step = 0


@lru_cache(maxsize=16)
def _lock_of(loop: asyncio.AbstractEventLoop) -> asyncio.Lock:
    return asyncio.Lock()
