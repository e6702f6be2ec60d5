"""The providers of a sandbox, which keep messages instead of sending them, unless the address is allowed."""

from collections.abc import Sequence
from typing import Any

from tidings.config.settings import Sandbox as SandboxSettings
from tidings.engine.runtime.group_commit import GroupCommit
from tidings.engine.sandbox import queries as sandbox_queries
from tidings.model.channels.specs import CHANNELS
from tidings.model.clock import to_datetime
from tidings.model.features.sandbox import CapturedMessage
from tidings.model.message import Callback, Message, Outcome, Receipt, Sent
from tidings.model.template import Content
from tidings.providers.base import Provider, ProviderContext, ProviderSettings
from tidings.store.database import Database


class CapturingProvider(Provider[ProviderSettings]):
    """Keeps every message instead of sending it. It stands in for a route that has no provider."""

    drops_repeats = True

    def __init__(
        self,
        name: str,
        settings: ProviderSettings,
        context: ProviderContext,
        route: str,
        store: GroupCommit[CapturedMessage, None],
    ) -> None:
        super().__init__(name, settings, context)
        self.route = route
        self._store = store

    async def send(self, message: Message) -> Outcome:
        captured = CapturedMessage(
            id=message.id,
            notification_id=message.notification_id,
            user_id=message.user_id,
            channel=message.channel,
            to=message.to,
            content=message.content,
            attachments=[file.filename for file in message.attachments],
            unsubscribe_url=message.unsubscribe_url,
            captured_at=to_datetime(self.context.clock.now()),
        )
        await self._store.submit(captured)
        return Sent()


class ShieldedProvider(CapturingProvider):
    """Wraps a real provider: it passes on the messages to allowed addresses, and keeps all others."""

    def __init__(
        self, real: Provider[Any], sandbox: SandboxSettings, store: GroupCommit[CapturedMessage, None]
    ) -> None:
        super().__init__(real.name, real.settings, real.context, real.route, store)
        self.drops_repeats, self.remembers_ms = real.drops_repeats, real.remembers_ms
        self.matches_by_provider_id = real.matches_by_provider_id
        self._real = real
        self._sandbox = sandbox

    async def send(self, message: Message) -> Outcome:
        allowed = self._sandbox.allows(message.to)
        return await (self._real.send(message) if allowed else super().send(message))

    def check_content(self, content: Content) -> None:
        self._real.check_content(content)

    async def verify(self) -> Outcome | None:
        return await self._real.verify()

    async def read_receipts(self, callback: Callback) -> list[Receipt]:
        return await self._real.read_receipts(callback)

    async def close(self) -> None:
        await self._real.close()


def sandboxed(
    real: Sequence[Provider[Any]], settings: SandboxSettings, context: ProviderContext, db: Database
) -> list[Provider[Any]]:
    """Returns a sandbox's providers: the real ones shielded, and a stand-in for every other route."""

    async def keep(messages: list[CapturedMessage]) -> list[None]:
        await db.write(sandbox_queries.insert, messages)
        return [None] * len(messages)

    store: GroupCommit[CapturedMessage, None] = GroupCommit(keep)
    taken = {provider.route for provider in real}
    stand_ins = [
        CapturingProvider(
            f"sandbox-{route.replace(':', '-')}",
            ProviderSettings(concurrency=200),
            context,
            route,
            store,
        )
        for channel in CHANNELS.values()
        for route in channel.routes()
        if route not in taken and channel.name not in taken
    ]
    return [*(ShieldedProvider(provider, settings, store) for provider in real), *stand_ins]
