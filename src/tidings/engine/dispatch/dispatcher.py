"""Gives each lane to the first of its providers that is ready for it."""

import itertools
import logging
from functools import lru_cache

from tidings.engine.context import Context
from tidings.engine.dispatch.claiming import Claimer
from tidings.engine.dispatch.handover import Handovers
from tidings.engine.dispatch.lanes import ReadyLanes
from tidings.engine.dispatch.pump import Pump, Readiness
from tidings.engine.expansion import Expansion
from tidings.model.category import Priority
from tidings.model.delivery import Lane, lane_of
from tidings.store.nodes import Switches

log = logging.getLogger("tidings")


class Dispatcher:
    def __init__(self, context: Context, node: int) -> None:
        self._context = context
        self.lanes = ReadyLanes()
        self.unserved_since: dict[str, int] = {}
        """The lanes that have work and no working provider."""
        self._unknown: set[tuple[str, str]] = set()
        """The routes and categories that the log has named as having no provider."""
        self.expansion = Expansion(context)
        claimer = Claimer(context, self.expansion)
        self.handovers = Handovers(claimer, self.pump_for)
        claims = (node << 32 | count % 2**32 for count in itertools.count())
        self.pumps = {
            name: Pump(context, provider, self.lanes, claimer, claims, self.pump_for)
            for name, provider in context.routing.providers.items()
        }
        self._candidates = lru_cache(maxsize=8192)(self._in_order)

    def pump_for(self, lane: Lane) -> Pump | None:
        if lane.category in self._context.routing.fleet.required_elsewhere:
            return None
        if lane.pinned and lane.priority is not Priority.CRITICAL and self._is_anothers(lane):
            return None
        now = self._context.clock.now()
        best, best_readiness = None, Readiness.UNAVAILABLE
        for pump in self._candidates(lane):
            readiness = pump.readiness(lane, now)
            if readiness is Readiness.READY:
                return pump
            if readiness < best_readiness:
                best, best_readiness = pump, readiness
        return best

    def mark_ready(self, lanes: dict[str, int]) -> None:
        for key, since in lanes.items():
            self._wake_for(self.lanes.mark(key, since))

    def campaign_lanes(self) -> list[str]:
        """Those from which this node's claims draw. Any thread may ask."""
        return [lane.key for lane, _, _ in self.lanes.with_work() if lane.campaign_id and self.pump_for(lane)]

    def take_survey(self, lanes: dict[str, int], switches: dict[str, Switches]) -> None:
        for name, pump in self.pumps.items():
            pump.switches = switches.get(name, Switches())
        for key, since in lanes.items():
            self.lanes.mark(key, since)
        if any(lane.campaign_id for lane in self.lanes.sweep()):
            self._context.expand_campaigns()
        for lane, _, _ in self.lanes.with_work():
            self._wake_for(lane)
        now = self._context.clock.now()
        for pump in self.pumps.values():
            pump.watch(now)
        self.unserved_since = {
            key: self.unserved_since.get(key, now) for key in lanes if self._is_unserved(lane_of(key))
        }

    def _is_unserved(self, lane: Lane) -> bool:
        routing, pumps = self._context.routing, self._candidates(lane)
        if any(not (pump.switches.paused or pump.health.failing) for pump in pumps):
            return False
        names = routing.names_serving(lane.route, lane.category)
        if not names and (lane.route, lane.category) not in self._unknown:
            self._unknown.add((lane.route, lane.category))
            log.warning(
                "Work on %s in the category %s waits, since no worker has a provider for it.",
                lane.route,
                lane.category,
            )
        return bool(pumps) or not names  # Work that only other nodes can send is theirs to give up.

    def _is_anothers(self, lane: Lane) -> bool:
        """It is to go to a provider that only another running node has."""
        fleet = self._context.routing.fleet
        return lane.provider not in self.pumps and any(
            lane.provider in each.providers for each in fleet.running
        )

    def _wake_for(self, lane: Lane) -> None:
        if pump := self.pump_for(lane):
            pump.wake_for(lane)

    def _in_order(self, lane: Lane) -> list[Pump]:
        names = [provider.name for provider in self._context.routing.serving(lane.route, lane.category)]
        return [self.pumps[name] for name in sorted(names, key=lambda name: name != lane.provider)]
