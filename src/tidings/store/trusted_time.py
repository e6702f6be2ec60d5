"""Keeps the time that pruning trusts, so that a restart does not make a wrong clock trusted."""

from tidings.model.clock import Clock
from tidings.model.codec import decoder, to_text
from tidings.model.ids import created_at
from tidings.policy.trusted_time import TrustedTime, advanced
from tidings.store import schema
from tidings.store.database import Transaction


async def load(tx: Transaction, clock: Clock) -> TrustedTime:
    now = clock.now()
    if not clock.runs:  # A manual clock jumps only on purpose.
        return TrustedTime(now)
    if text := await tx.value("SELECT value FROM meta WHERE name = 'trusted_time'"):
        return advanced(decoder(TrustedTime).decode(text), now)
    newest = await tx.value("SELECT max(id) FROM submissions")
    return advanced(TrustedTime(created_at(newest) if newest else now), now)


async def record(tx: Transaction, clock: Clock) -> None:
    if clock.runs and await tx.try_lock("trusted time"):
        await schema.put(tx, "trusted_time", to_text(await load(tx, clock)))
