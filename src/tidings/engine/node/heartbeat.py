"""Tells the other nodes that this one lives, and frees the claims that nobody will settle.

No clock is compared. A node is dead once this one has beaten ten times in a row without seeing it beat, so
after a freeze or a lost database nobody is declared dead for a whole lease.
"""

import logging
import secrets
from collections.abc import Callable

from tidings.engine.core.wiring import Core
from tidings.engine.delivery.recovery import release_lost
from tidings.engine.node import queries as node_queries
from tidings.engine.providers.queries import ProviderReport
from tidings.engine.runtime.background import BackgroundTask
from tidings.store.database import Transaction

log = logging.getLogger("tidings")

BEAT_SECONDS = 1.0
MISSED_BEATS = 10
FROZEN_SECONDS = 5


class Heartbeat:
    """`holds` says whether this node still means to settle a claim of its own."""

    def __init__(
        self, core: Core, report: Callable[[], dict[str, ProviderReport]], holds: Callable[[int], bool]
    ) -> None:
        self.node = 1 + secrets.randbelow(2**31 - 2)
        self.recovery = BackgroundTask("Recovering claims", self._recover)
        """Apart from the heartbeat, which must not wait for the locks of a frozen node."""
        self._core = core
        self._report = report
        self._holds = holds
        self._seen: dict[int, tuple[int, int]] = {}
        """Each other node's count of beats, and for how many of ours it has stood still."""
        self._unheld: set[int] = set()
        """Our claims that the last beat found and we do not hold. Most were settled a moment later."""
        self._strays: set[int] = set()
        """Those that two beats found, as when a commit lands after it was given up on."""

    async def join(self) -> None:
        alone = await self._core.db.join_as_worker()
        await self.beat()
        if alone:
            for node, (beats, _) in self._seen.items():
                await self._take_over(node, beats)

    async def beat(self) -> bool:
        seen, self._seen = self._seen, {}
        # Behind a backlog of ordinary writes, a busy node would be taken for dead.
        others, own_claims = await self._core.db.write_critical(self._beat, self._report())
        for node, beats in others.items():
            known, missed = seen.get(node, (None, 0))
            self._seen[node] = beats, missed + 1 if beats == known else 0
        unheld = {claim for claim in own_claims if not self._holds(claim)}
        self._strays, self._unheld = unheld & self._unheld, unheld
        if self._strays or self._dead():
            self.recovery.wake()
        return False

    async def break_frozen_locks(self) -> bool:
        # As a read, since every connection for writes may be waiting for those very locks.
        if ended := await self._core.db.read(node_queries.end_frozen_transactions, FROZEN_SECONDS):
            log.warning("Ended %s transactions whose node had stopped answering.", ended)
        return False

    async def leave(self) -> None:
        await self._core.db.write(node_queries.remove, self.node)

    async def _beat(
        self, tx: Transaction, report: dict[str, ProviderReport]
    ) -> tuple[dict[int, int], list[int]]:
        await node_queries.beat(tx, self.node, report, self._core.routing.fleet.own)
        claims = await node_queries.claims(tx)
        beats = {claim >> 32: 0 for claim in claims} | await node_queries.beats(tx)
        del beats[self.node]
        return beats, [claim for claim in claims if claim >> 32 == self.node]

    def _dead(self) -> dict[int, int]:
        return {node: beats for node, (beats, missed) in self._seen.items() if missed >= MISSED_BEATS}

    async def _recover(self) -> bool:
        for node, beats in self._dead().items():
            log.warning("Node %s has stopped answering. Its work is taken over.", node)
            await self._take_over(node, beats)
        for claim in self._strays:
            while await self._core.db.write(release_lost, self._core, claim, claim):
                pass
        return False

    async def _take_over(self, node: int, beats: int) -> None:
        while await self._core.db.write(self._take_chunk, node, beats):
            pass

    async def _take_chunk(self, tx: Transaction, node: int, beats: int) -> bool:
        if await node_queries.lock_beats(tx, node) != beats:
            return False  # It has woken since, or another node has done this.
        if await release_lost(tx, self._core, node << 32, ((node + 1) << 32) - 1):
            return True
        await node_queries.remove(tx, node)
        return False
