"""Hashes the keys that were stored in plain text: by schema 1, or before their category became sensitive.

It makes one scan of the submissions for each sensitive category, and one of the refusals. Each scan keeps its
position in the database. Meanwhile a repeat is recognised by either form of its key.
"""

from msgspec.structs import replace

from tidings.engine.content.sensitive import sensitive_templates
from tidings.engine.core.wiring import Core
from tidings.engine.outbox import queries as outbox_queries
from tidings.engine.privacy import plain_key_queries
from tidings.engine.runtime.jobs import TransactionJob
from tidings.model.codec import to_text
from tidings.model.ids import AFTER_ALL
from tidings.model.submission import HIDDEN
from tidings.store.database import Transaction

_CHUNK = 250
_REFUSALS = "in refusals"
"""The name of the scan of the refusals. It cannot be a category's name, since those have no space."""


class HashPlainKeys(TransactionJob):
    """Takes the first unfinished scan one chunk further."""

    def __init__(self, core: Core) -> None:
        super().__init__(core)
        sensitive = [name for name, category in core.config.categories.items() if category.sensitive]
        self._unfinished = [*sensitive, _REFUSALS]

    async def pending(self, tx: Transaction, now: int) -> bool:
        if self._unfinished:
            self._unfinished = list(await plain_key_queries.positions(tx, self._unfinished))
        return bool(self._unfinished)

    async def work(self, tx: Transaction, now: int) -> bool:
        await tx.lock("key hashing")
        unfinished = await plain_key_queries.positions(tx, self._unfinished)
        if not unfinished:
            return False
        name, position = next(iter(unfinished.items()))
        if name == _REFUSALS:
            position = await self._hide_in_refusals(tx, before=position or AFTER_ALL)
        else:
            hashed = self.core.hasher.hashed_key
            position = await plain_key_queries.hash_submissions(tx, hashed, name, position, _CHUNK)
        await plain_key_queries.set_position(tx, name, position)
        return True

    async def _hide_in_refusals(self, tx: Transaction, before: str) -> str:
        """Hides the keys of sensitive templates in a chunk of refusals. Returns the scan's new position."""
        found = await outbox_queries.newest_refusals(tx, before, _CHUNK)
        sensitive = await sensitive_templates(tx, self.core, {each.template for each in found})
        hidden = [replace(each, idempotency_key=HIDDEN) for each in found if sensitive.get(each.template)]
        if hidden:
            await outbox_queries.rewrite_refusals(tx, {each.id: to_text(each) for each in hidden})
        return found[-1].id if len(found) == _CHUNK else AFTER_ALL
