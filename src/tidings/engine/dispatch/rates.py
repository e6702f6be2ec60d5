"""The rates that one claim must keep: its provider's, its channel's and each campaign's."""

from collections.abc import Mapping
from typing import Any, Self

from tidings.engine.context import Context
from tidings.model.channels import channel_of
from tidings.model.clock import NEVER
from tidings.model.delivery import Lane
from tidings.model.submission import Campaign
from tidings.policy.buckets import Bucket, pace, quota
from tidings.providers.base import Provider
from tidings.store import buckets
from tidings.store.database import Transaction


class Rates:
    """A bucket's name holds its rate, so that a changed rate starts afresh."""

    def __init__(
        self,
        shared: dict[str, Bucket],
        own: str,
        paces: dict[str, tuple[str, Bucket]],
        full_at: dict[str, int],
        now: int,
    ) -> None:
        self._shared = shared
        self._own = own
        self._paces = paces
        self._full_at = full_at
        self._drawn: set[str] = set()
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
        """Also takes the lock that the channel's per-user limit needs. None if it may not wait, and must."""
        channel = channel_of(provider.route)
        limits = context.config.limits_of(channel)
        wanted = {f"provider {provider.name}": provider.settings.rate, f"channel {channel}": limits.rate}
        shared = {f"{name} {rate}": quota(rate) for name, rate in wanted.items() if rate}
        paces = {
            campaign.id: (f"campaign {campaign.id} {channel} {campaign.rate}", pace(campaign.rate))
            for campaign in campaigns.values()
            if campaign.rate
        }
        names = [*shared, *(name for name, _ in paces.values())]
        if (names or limits.per_user) and not await buckets.lock(tx, channel, wait=wait):
            return None
        own = f"provider {provider.name} {provider.settings.rate}"
        return cls(shared, own, paces, await buckets.load(tx, names) if names else {}, context.clock.now())

    def room(self, *, urgent: bool) -> int:
        available = (
            bucket.available(self._full_at.get(name, 0), self.now, urgent=urgent)
            for name, bucket in self._shared.items()
        )
        return min(available, default=NEVER)

    def campaign_room(self, campaign_id: str) -> int:
        if campaign_id not in self._paces:
            return NEVER
        name, bucket = self._paces[campaign_id]
        return bucket.available(self._full_at.get(name, 0), self.now)

    def take(self, lane: Lane, tokens: int) -> None:
        for name, bucket in self._buckets_of(lane) if tokens else ():
            self._full_at[name] = bucket.take(self._full_at.get(name, 0), self.now, tokens)
            self._drawn.add(name)

    def wait_ms(self, lane: Lane) -> int:
        """Until the lane may send one more."""
        moments = (
            bucket.next_token_at(self._full_at.get(name, 0), urgent=lane.priority.urgent)
            for name, bucket in self._buckets_of(lane)
        )
        return max(0, max(moments, default=0) - self.now)

    def provider_wait_ms(self) -> int:
        """Until the provider's own rate has a token for urgent work. The channel's rate does not count."""
        if self._own not in self._shared:
            return 0
        return max(0, self._shared[self._own].next_token_at(self._full_at.get(self._own, 0)) - self.now)

    async def save(self, tx: Transaction) -> None:
        if self._drawn:
            await buckets.save(tx, {name: self._full_at[name] for name in self._drawn})

    def _buckets_of(self, lane: Lane) -> list[tuple[str, Bucket]]:
        own = self._paces.get(lane.campaign_id)
        return [*self._shared.items(), *([own] if own else [])]
