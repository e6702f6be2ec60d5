"""Tells an embedding program about the final statuses that its own process records."""

import asyncio
import inspect
import logging
from collections.abc import Callable, Sequence
from functools import partial

from tidings.engine.core.wiring import Core
from tidings.engine.notifications.views import delivery_views
from tidings.model.delivery import Delivery, lane_of
from tidings.model.features.events import STATUS_EVENTS
from tidings.model.features.notifications import DeliveryView
from tidings.store.database import Transaction

log = logging.getLogger("tidings")

Listener = Callable[[DeliveryView], object]


class Listeners:
    """Calls each listener on the event loop, after the commit. What one raises is logged and ignored."""

    def __init__(self) -> None:
        self._listeners: list[Listener] = []
        self._running: set[asyncio.Task[None]] = set()

    def add(self, listener: Listener) -> None:
        self._listeners.append(listener)

    async def finished(self) -> None:
        """Waits until the listeners have been told of all that was committed."""
        while self._running:
            await asyncio.wait(self._running)

    async def on_deliveries(self, tx: Transaction, core: Core, deliveries: Sequence[Delivery]) -> None:
        if not self._listeners:
            return
        to_users = [each for each in deliveries if lane_of(each.lane).category != STATUS_EVENTS]
        views = await delivery_views(tx, core, to_users)
        tx.on_commit.append(partial(self._start, views))

    def _start(self, views: list[DeliveryView]) -> None:
        task = asyncio.create_task(self._tell(views))
        self._running.add(task)
        task.add_done_callback(self._running.discard)

    async def _tell(self, views: list[DeliveryView]) -> None:
        for view in views:
            for listener in self._listeners:
                try:
                    if inspect.isawaitable(answer := listener(view)):
                        await answer
                except Exception:
                    log.exception("A status listener failed.")
