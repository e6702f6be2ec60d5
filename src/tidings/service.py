"""`Tidings`: wires the engine from a config. HTTP, the command line and embedding programs all call this."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Self

from msgspec.structs import replace

from tidings.config import Config, ConfigSource, config_from
from tidings.config.settings import Sandbox as SandboxSettings
from tidings.engine.blocks import Blocks
from tidings.engine.campaigns import Campaigns
from tidings.engine.context import Context
from tidings.engine.dead_letters import DeadLetters
from tidings.engine.events.intake import Events
from tidings.engine.events.publishing import Publisher
from tidings.engine.events.subscriber import Subscriber
from tidings.engine.hashing import Hasher
from tidings.engine.holding import notice_restore
from tidings.engine.holds import Holds
from tidings.engine.imports import Imports
from tidings.engine.inbox.inboxes import Inboxes
from tidings.engine.inbox.provider import InboxProvider
from tidings.engine.keys import Keys
from tidings.engine.listening import Listener, Listeners
from tidings.engine.monitor import Monitor
from tidings.engine.notifications import Notifications
from tidings.engine.preferences import Preferences
from tidings.engine.providers import Providers
from tidings.engine.receipts import Receipts
from tidings.engine.routing import Routing
from tidings.engine.sandbox import Sandbox, sandboxed
from tidings.engine.templates import Templates
from tidings.engine.topics import Topics
from tidings.engine.unsubscribing import Unsubscribing
from tidings.engine.users import Users
from tidings.engine.worker import Worker
from tidings.model.channels import INBOX
from tidings.model.clock import Clock
from tidings.model.errors import UnavailableError
from tidings.model.paging import every
from tidings.providers.base import Provider, Surroundings
from tidings.providers.custom import Channel, CustomProvider
from tidings.providers.registry import make_provider
from tidings.store import schema
from tidings.store.database import connect

_CLOCK_CHECK_SECONDS = 10
_CLOCK_TOLERANCE_MS = 20
_FLEET_CHECK_SECONDS = 1


class Tidings:
    """Make one with `Tidings.open`. It accepts and answers at once, and delivers after `start_worker`."""

    every = staticmethod(every)

    def __init__(self, context: Context) -> None:
        self.context = context
        self.config = context.config
        self.users = Users(context)
        self.preferences = Preferences(context)
        self.topics = Topics(context)
        self.templates = Templates(context)
        self.notifications = Notifications(context)
        self.campaigns = Campaigns(context)
        self.dead_letters = DeadLetters(context)
        self.providers = Providers(context)
        self.sandbox = Sandbox(context)
        self.receipts = Receipts(context)
        self.blocks = Blocks(context)
        self.unsubscribing = Unsubscribing(context)
        self.imports = Imports(context)
        self.keys = Keys(context)
        self.inbox = Inboxes(context)
        self.events = Events(context, self.notifications)
        self.monitor = Monitor(context)
        self.hold = Holds(context)
        self._listeners = Listeners(context)
        self.worker: Worker | None = None
        self._upkeep = [
            asyncio.create_task(_every(_CLOCK_CHECK_SECONDS, partial(_agree_on_time, context))),
            asyncio.create_task(_every(_FLEET_CHECK_SECONDS, context.look_at_fleet)),
        ]

    @classmethod
    async def open(
        cls,
        config: ConfigSource = None,
        *,
        providers: Sequence[Channel | Provider[Any]] = (),
        clock: Clock | None = None,
    ) -> Self:
        """Creates or migrates the database. `providers` come after those of the config."""
        config, clock = config_from(config), clock or Clock()
        surroundings = Surroundings(
            clock, Path(config.directory), config.public_url, tuple(config.allow_private)
        )
        subscribers = {
            name: Subscriber(name, each, surroundings) for name, each in config.subscribers.items()
        }
        senders = [
            *(make_provider(name, each, surroundings) for name, each in config.providers.items()),
            *(
                CustomProvider(each, surroundings) if isinstance(each, Channel) else each
                for each in providers
            ),
            *subscribers.values(),
        ]
        keeps_inbox = all(each.route != INBOX.name for each in senders)
        db = await connect(config.database_location)
        try:
            if config.sandbox:
                senders = sandboxed(senders, config.sandbox, surroundings, db)
            if keeps_inbox:  # Nothing leaves through it, so a sandbox has the real one too.
                senders = [each for each in senders if each.route != INBOX.name]
                senders.append(InboxProvider(config, surroundings, db))
            routing = Routing(senders, config)
            secret = await db.write(schema.prepare, "sandbox" if config.sandbox else "live")
            context = Context(config, db, clock, Hasher(secret), routing)
            if subscribers:
                Publisher(
                    context, {name: each.settings.events for name, each in subscribers.items()}
                ).follow()
            await _agree_on_time(context)
            await context.look_at_fleet()
            await notice_restore(context)
        except BaseException:
            await db.close()
            raise
        return cls(context)

    @classmethod
    async def attach(cls, config: Config) -> Self:
        """Opens a database in the mode that it has, for tools beside the service that send nothing."""
        db = await connect(config.database_location)
        try:
            mode = await db.read(schema.mode)
        finally:
            await db.close()
        if mode is not None:
            config = replace(
                config, sandbox=(config.sandbox or SandboxSettings()) if mode == "sandbox" else None
            )
        return await cls.open(config)

    async def start_worker(self) -> Worker:
        """Delivers in the background until `close`."""
        if self.worker is None:
            worker = Worker(self.context)
            await worker.start()
            self.worker = worker
        return self.worker

    async def run_until_idle(self) -> None:
        """Delivers all that is due. What waits for a later time, such as a retry, stays queued."""
        await (await self.start_worker()).until_idle()
        await self._listeners.finished()

    def on_status(self, listener: Listener) -> None:
        """Calls it with each delivery whose final status this process records or changes. It may be async."""
        self._listeners.add(listener)

    async def check_ready(self) -> None:
        """Raises UnavailableError unless the database takes writes."""
        await self.context.db.write(schema.put, "checked_at", str(self.context.clock.now()))

    async def close(self) -> None:
        """Finishes the calls in flight first."""
        for task in self._upkeep:
            task.cancel()
        await self.inbox.close()
        if self.worker:
            worker, self.worker = self.worker, None
            await worker.stop()
        await self._listeners.finished()
        await asyncio.gather(*(provider.close() for provider in self.context.routing.providers.values()))
        await self.context.db.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


async def _every(seconds: float, step: Callable[[], Awaitable[None]]) -> None:
    while True:
        await asyncio.sleep(seconds)
        with suppress(UnavailableError):
            await step()


async def _agree_on_time(context: Context) -> None:
    asked_at = context.clock.now()
    if (true_now := await context.db.now()) is not None:
        round_trip = context.clock.now() - asked_at
        context.clock.agree_with(true_now + round_trip // 2, tolerance=round_trip + _CLOCK_TOLERANCE_MS)
