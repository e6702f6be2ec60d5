"""Gives each lane to the first of its providers that is working."""

import itertools
from functools import lru_cache

from tidings.engine.context import Context
from tidings.engine.dispatch.claiming import Claimer
from tidings.engine.dispatch.handover import Handovers
from tidings.engine.dispatch.lanes import ReadyLanes
from tidings.engine.dispatch.pump import Pump
from tidings.engine.expansion import Expansion
from tidings.model.category import Priority
from tidings.model.delivery import Lane, lane_of
from tidings.store.nodes import Switches


class Dispatcher:
    def __init__(self, context: Context, node: int) -> None:
        self._context = context
        self.lanes = ReadyLanes()
        self.unserved_since: dict[str, int] = {}
        """The lanes that have work and no working provider."""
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
        now = self._context.clock.now()
        last_resort = None
        for pump in self._candidates(lane):
            if pump.takes_work(now):
                if lane.priority is not Priority.CRITICAL or pump.health.takes_critical(now):
                    return pump
                last_resort = last_resort or pump
        return last_resort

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
        self.unserved_since = {
            key: self.unserved_since.get(key, now)
            for key in lanes
            if all(pump.switches.paused or pump.health.failing for pump in self._candidates(lane_of(key)))
        }

    def _wake_for(self, lane: Lane) -> None:
        if pump := self.pump_for(lane):
            pump.wake_for(lane)

    def _in_order(self, lane: Lane) -> list[Pump]:
        names = [provider.name for provider in self._context.routing.serving(lane.route, lane.category)]
        return [self.pumps[name] for name in sorted(names, key=lambda name: name != lane.provider)]
