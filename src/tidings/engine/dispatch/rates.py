"""The rates that one claim must keep: its provider's, its channel's and each campaign's."""

from collections.abc import Mapping
from typing import Any, Self

from tidings.engine.context import Context
from tidings.model.category import Priority
from tidings.model.channels import channel_of
from tidings.model.clock import NEVER
from tidings.model.delivery import Lane
from tidings.model.submission import Campaign
from tidings.policy.buckets import Level, pace, quota
from tidings.policy.rates import Limiter, needs_window
from tidings.policy.windows import Window
from tidings.providers.base import Provider
from tidings.store import buckets, windows
from tidings.store.database import Transaction


class Rates:
    """A stored name holds its rate, so that a changed rate starts afresh."""

    def __init__(
        self, shared: list[Limiter], own: Limiter | None, paces: dict[str, Limiter], now: int
    ) -> None:
        self._shared = shared
        self._own = own
        self._paces = paces
        self.now = now

    @classmethod
    async def lock(
        cls,
        tx: Transaction,
        context: Context,
        provider: Provider[Any],
        campaigns: Mapping[str, Campaign],
        *,
        wait: bool,
    ) -> Self | None:
        """Also takes the lock for the channel's per-user limit and cap. None if it may not wait, and must."""
        channel = channel_of(provider.route)
        limits = context.config.limits_of(channel)
        own = f"provider {provider.name} {provider.settings.rate}"
        wanted = {own: provider.settings.rate, f"channel {channel} {limits.rate}": limits.rate}
        rates = {name: rate for name, rate in wanted.items() if rate}
        paces = {
            campaign.id: (f"campaign {campaign.id} {channel} {campaign.rate}", pace(campaign.rate))
            for campaign in campaigns.values()
            if campaign.rate
        }
        names = [*rates, *(name for name, _ in paces.values())]
        if (names or limits.per_user or limits.cap) and not await buckets.lock(tx, channel, wait=wait):
            return None
        levels = await buckets.load(tx, names) if names else {}
        windowed = [name for name, rate in rates.items() if needs_window(rate)]
        entries = await windows.load(tx, windowed) if windowed else {}

        now, shared = context.clock.now(), {}
        for name, rate in rates.items():
            window = Window(rate, entries.get(name, []), now) if name in windowed else None
            shared[name] = Limiter(name, quota(rate), levels.get(name, Level()), window, now)
        by_campaign = {
            campaign_id: Limiter(name, bucket, levels.get(name, Level()), None, now)
            for campaign_id, (name, bucket) in paces.items()
        }
        return cls(list(shared.values()), shared.get(own), by_campaign, now)

    def room(self, priority: Priority) -> int:
        return min((limiter.room(priority) for limiter in self._shared), default=NEVER)

    def campaign_room(self, campaign_id: str) -> int:
        return self._paces[campaign_id].room(Priority.CRITICAL) if campaign_id in self._paces else NEVER

    def take(self, lane: Lane, tokens: int) -> None:
        for limiter in self._limiters_of(lane) if tokens else ():
            limiter.take(tokens)

    def give_back(self, tokens: int, taken_at: int) -> None:
        for limiter in self._shared if tokens else ():
            limiter.give_back(tokens, taken_at)

    def wait_ms(self, lane: Lane) -> int:
        """Until the lane may send one more."""
        return max((limiter.wait_ms(lane.priority) for limiter in self._limiters_of(lane)), default=0)

    def provider_waits_ms(self) -> dict[Priority, int]:
        """Until the provider's own rate has room for each priority. The channel's does not count."""
        own = self._own
        return {each: own.wait_ms(each) for each in Priority} if own else {}

    async def save(self, tx: Transaction) -> None:
        changed = [limiter for limiter in (*self._shared, *self._paces.values()) if limiter.changed]
        if changed:
            await buckets.save(tx, {limiter.name: limiter.level for limiter in changed})
        if counted := {e.name: (e.window.entries, e.window.expires_at) for e in changed if e.window}:
            await windows.save(tx, counted)

    def _limiters_of(self, lane: Lane) -> list[Limiter]:
        own = self._paces.get(lane.campaign_id)
        return [*self._shared, own] if own else self._shared
