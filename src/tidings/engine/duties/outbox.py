"""Feeds what `tidings.enqueue` wrote to the one accept path. A refusal is kept, since its caller has gone."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from tidings.engine.accepting import TURN_SECONDS, accept
from tidings.engine.dispatch.failures import without_secrets
from tidings.engine.duties.base import Chore
from tidings.engine.orders import Order, key_of, order_from
from tidings.engine.planning import priority_for
from tidings.engine.sensitive_keys import sensitive_templates
from tidings.model.category import Priority
from tidings.model.clock import to_datetime
from tidings.model.codec import from_json
from tidings.model.errors import TidingsError, UnavailableError
from tidings.model.hashed_keys import HIDDEN
from tidings.model.limits import ID_BYTES
from tidings.model.outbox import Refusal
from tidings.model.requests import OWNER, NotificationRequest
from tidings.model.views import Accepted
from tidings.store import outbox
from tidings.store.database import Row, Transaction

log = logging.getLogger("tidings")

_CHUNK = 200


class _Names(Struct):
    idempotency_key: str = ""
    template: str = ""
    data: Any = None


class Outbox(Chore):
    _limit = _CHUNK
    """Less while rendering is slow, or every turn would read again what it has no time for."""

    async def pending(self, tx: Transaction, now: int) -> bool:
        return await outbox.any_waiting(tx) and bool(await self._lanes_by_priority(tx))

    async def work(self, tx: Transaction, now: int) -> bool:
        rows = await self._lock_most_urgent(tx)
        orders: dict[int, Order] = {}
        answers: dict[int, Accepted | TidingsError] = {}
        for row_id, text, enqueued_at in rows:
            try:
                orders[row_id] = self._order(text, min(enqueued_at, now))
            except TidingsError as refusal:
                answers[row_id] = refusal
        if orders:  # Those that this turn leaves unanswered stay for the next.
            turn = await accept(tx, self.context, [*orders.values()], TURN_SECONDS)
            for row_id, answer in zip(orders, turn, strict=False):
                if not isinstance(answer, UnavailableError):  # That one is for another node.
                    answers[row_id] = answer
        await outbox.remove(tx, answers)
        self._limit = max(1, len(answers)) if len(answers) < len(rows) else min(2 * self._limit, _CHUNK)
        refused = [
            (_names_in(text), error)
            for row_id, text, _ in rows
            if isinstance(error := answers.get(row_id), TidingsError)
        ]
        if refused:
            await outbox.keep_refusals(tx, await self._refusals(tx, refused, now))
            message = "%d enqueued notifications were refused. GET /v1/refusals says why."
            tx.on_commit.append(partial(log.warning, message, len(refused)))
        return bool(answers)

    async def _lock_most_urgent(self, tx: Transaction) -> Sequence[Row]:
        """The oldest rows of one priority, so that a code does not share its turn with a bulk job."""
        by_priority = await self._lanes_by_priority(tx)
        for priority in sorted(by_priority):
            ids = await outbox.oldest(tx, by_priority[priority], self._limit)
            if len(by_priority) > 1:
                ids += await outbox.not_to_be_passed(tx, ids, self._limit)
            if rows := await outbox.lock_first(tx, ids, self._limit):
                return rows
        return []

    async def _lanes_by_priority(self, tx: Transaction) -> dict[Priority, list[outbox.Lane]]:
        """Without those whose category only another node knows."""
        context, lanes = self.context, await outbox.lanes(tx)
        templates = await context.catalog.current(tx, {template for template, _ in lanes})
        by_priority: defaultdict[Priority, list[outbox.Lane]] = defaultdict(list)
        for template, asked in lanes:
            priority = Priority.LOW
            if template in templates:
                category = templates[template][1].template.category
                if context.routing.fleet.only_others_know(category):
                    continue
                priority = priority_for(context, category, asked)
            by_priority[priority].append((template, asked))
        return by_priority

    def _order(self, text: str, enqueued_at: int) -> Order:
        request = from_json(text, NotificationRequest)
        order = order_from(self.context, request, OWNER, key_of(request.idempotency_key, None))
        # A code that waited here for an hour has expired. Set last, so a repeat is the same request.
        order.request = replace(request, send_at=request.send_at or to_datetime(enqueued_at))
        return order

    async def _refusals(
        self, tx: Transaction, refused: list[tuple[_Names, TidingsError]], now: int
    ) -> list[Refusal]:
        context, refusals = self.context, []
        sensitive = await sensitive_templates(
            tx, context, {names.template[:ID_BYTES] for names, _ in refused}
        )
        for names, error in refused:
            key, template = names.idempotency_key[:ID_BYTES], names.template[:ID_BYTES]
            if template not in sensitive:  # A mistyped name may have meant a sensitive one.
                key = without_secrets(key, names.data, None)
            elif sensitive[template]:
                key = HIDDEN
            refusals.append(Refusal(context.ids.next(now), to_datetime(now), key, template, error.problem()))
        return refusals


def _names_in(text: str) -> _Names:
    try:
        return from_json(text, _Names)
    except TidingsError:  # Nested too deeply to read.
        return _Names()
