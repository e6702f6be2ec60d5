"""What every duty is."""

from abc import ABC, abstractmethod

from tidings.engine.core.wiring import Core
from tidings.store.database import Transaction


class Job(ABC):
    def __init__(self, core: Core) -> None:
        self.core = core

    @abstractmethod
    async def pending(self, tx: Transaction, now: int) -> bool:
        """Asked up to ten times a second, so it reads an index entry or two at most."""

    @abstractmethod
    async def run(self) -> bool:
        """Does one chunk of a few milliseconds. Returns whether there may be more."""


class TransactionJob(Job):
    """A duty whose chunk is one transaction."""

    async def run(self) -> bool:
        return await self.core.db.write_bulk(self.work, self.core.clock.now())

    @abstractmethod
    async def work(self, tx: Transaction, now: int) -> bool: ...
