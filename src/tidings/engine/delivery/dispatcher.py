"""Gives each lane to the first of its providers that is ready for it."""

import itertools
import logging
from functools import lru_cache

from tidings.engine.content.rendering import Renderer
from tidings.engine.core.wiring import Core
from tidings.engine.delivery.claim import Claimer
from tidings.engine.delivery.lanes import ReadyLanes
from tidings.engine.delivery.meter import Meter
from tidings.engine.delivery.provider_loop import ProviderLoop, Readiness
from tidings.engine.providers.queries import SharedProviderState
from tidings.model.category import Priority
from tidings.model.delivery import Lane, lane_of

log = logging.getLogger("tidings")


class Dispatcher:
    def __init__(self, core: Core, node: int, claimer: Claimer, renderer: Renderer, meter: Meter) -> None:
        self._core = core
        self.lanes = ReadyLanes()
        self.unserved_since: dict[str, int] = {}
        """The lanes that have work and no working provider."""
        self._unknown: set[tuple[str, str]] = set()
        """The routes and categories that the log has named as having no provider."""

        claims = (node << 32 | count % 2**32 for count in itertools.count())
        self.provider_loops = {
            name: ProviderLoop(
                core,
                provider,
                renderer=renderer,
                meter=meter,
                lanes=self.lanes,
                claimer=claimer,
                claims=claims,
                loop_for=self.loop_for,
            )
            for name, provider in core.routing.providers.items()
        }
        self._candidates = lru_cache(maxsize=8192)(self._in_order)

    def loop_for(self, lane: Lane) -> ProviderLoop | None:
        if lane.category in self._core.routing.fleet.required_elsewhere:
            return None
        if lane.pinned and lane.priority is not Priority.CRITICAL and self._is_anothers(lane):
            return None
        now = self._core.clock.now()
        best, best_readiness = None, Readiness.UNAVAILABLE
        for provider_loop in self._candidates(lane):
            readiness = provider_loop.readiness(lane, now)
            if readiness is Readiness.READY:
                return provider_loop
            if readiness < best_readiness:
                best, best_readiness = provider_loop, readiness
        return best

    def mark_ready(self, lanes: dict[str, int]) -> None:
        for key, since in lanes.items():
            self._wake_for(self.lanes.mark(key, since))

    def campaign_lanes(self) -> list[str]:
        """Those from which this node's claims draw. Any thread may ask."""
        return [lane.key for lane in self.lanes.with_work() if lane.campaign_id and self.loop_for(lane)]

    def take_poll(self, lanes: dict[str, int], shared_state: dict[str, SharedProviderState]) -> None:
        for name, provider_loop in self.provider_loops.items():
            provider_loop.shared_state = shared_state.get(name, SharedProviderState())
        for key, since in lanes.items():
            self.lanes.mark(key, since)
        if any(lane.campaign_id for lane in self.lanes.sweep()):
            self._core.hooks.wake_expansion()
        for lane in self.lanes.with_work():
            self._wake_for(lane)
        now = self._core.clock.now()
        for provider_loop in self.provider_loops.values():
            provider_loop.watch(now)
        self.unserved_since = {
            key: self.unserved_since.get(key, now) for key in lanes if self._is_unserved(lane_of(key))
        }

    def _is_unserved(self, lane: Lane) -> bool:
        routing, provider_loops = self._core.routing, self._candidates(lane)
        if any(
            not (provider_loop.shared_state.paused or provider_loop.health.failing)
            for provider_loop in provider_loops
        ):
            return False
        names = routing.names_serving(lane.route, lane.category)
        if not names and (lane.route, lane.category) not in self._unknown:
            self._unknown.add((lane.route, lane.category))
            log.warning(
                "Work on %s in the category %s waits, since no worker has a provider for it.",
                lane.route,
                lane.category,
            )
        return bool(provider_loops) or not names  # Work that only other nodes can send is theirs to give up.

    def _is_anothers(self, lane: Lane) -> bool:
        """It is to go to a provider that only another running node has."""
        fleet = self._core.routing.fleet
        return lane.provider not in self.provider_loops and any(
            lane.provider in each.providers for each in fleet.running
        )

    def _wake_for(self, lane: Lane) -> None:
        if provider_loop := self.loop_for(lane):
            provider_loop.wake_for(lane)

    def _in_order(self, lane: Lane) -> list[ProviderLoop]:
        names = [provider.name for provider in self._core.routing.serving(lane.route, lane.category)]
        return [self.provider_loops[name] for name in sorted(names, key=lambda name: name != lane.provider)]
