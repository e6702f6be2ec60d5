"""Recovers from results that cannot be recorded, and from claims that will not be settled."""

import logging
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from tidings.engine.core import ledger
from tidings.engine.core.wiring import Core
from tidings.engine.delivery.attempt import AttemptResult
from tidings.engine.delivery.settle import fail, settle
from tidings.model.errors import UnavailableError
from tidings.model.limits import MOST_CONCURRENCY
from tidings.model.message import Failure, FailureScope, Fault, Sent
from tidings.providers.base import Provider
from tidings.store import queue
from tidings.store.database import Transaction

log = logging.getLogger("tidings")

_CHUNK = 500
_LOST = Failure(
    Fault.UNKNOWN,
    "The node that was sending it stopped before it recorded an answer.",
    scope=FailureScope.MESSAGE,
)
"""The outcome of a lost claim. The provider is not to blame, so it is asked again and may drop the repeat."""


async def settle_one_by_one(core: Core, provider: Provider[Any], results: Sequence[AttemptResult]) -> None:
    """Settles each result in its own transaction, so that one which cannot be stored holds up no other.

    One that cannot be recorded at all is left to `release_lost`, as an unknown outcome.
    """
    for result in results:
        without_id = [replace(result, outcome=Sent())] if type(result.outcome) is Sent else []
        for form in (result, *without_id):  # Better to lose the vendor's id than to send it again.
            try:
                await core.db.write(settle, core, provider, [form])
                break
            except UnavailableError:
                raise
            except Exception as error:
                delivery_id, kind = result.attempt.delivery.id, type(error).__name__
                log.error("The answer of %s for %s cannot be recorded: %s.", provider.name, delivery_id, kind)


async def release_unsent(tx: Transaction, core: Core, claim: int) -> None:
    """Puts back in line the deliveries of a claim for which this node made no call. It costs no attempt."""
    deliveries = await queue.lock_claimed(tx, claim, claim, MOST_CONCURRENCY)
    for delivery in deliveries:
        delivery.release()
    await ledger.update(tx, core, deliveries)


async def release_lost(tx: Transaction, core: Core, first_claim: int, last_claim: int) -> bool:
    """Frees a chunk of the deliveries under claims that nobody will settle. Returns whether there are more.

    Their calls may have been made, so each gets an unknown outcome. One that is retried keeps its place in
    line.
    """
    now = core.clock.now()
    deliveries = await queue.lock_claimed(tx, first_claim, last_claim, _CHUNK)
    for delivery in deliveries:
        place_in_line = min(delivery.due_at, now)
        fail(core, delivery, _LOST, now, excused=False)
        if delivery.is_open:
            delivery.wait("retrying", place_in_line, now)
    await ledger.update(tx, core, deliveries)
    return len(deliveries) == _CHUNK
