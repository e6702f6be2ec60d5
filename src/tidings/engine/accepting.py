"""The one accept path. A request, its key and its deliveries commit together or not at all."""

import math
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import nullcontext
from typing import Any

from tidings.engine.context import Context
from tidings.engine.digests import join
from tidings.engine.dispatch.handover import Handover
from tidings.engine.drafting import Draft, Drafter, contents_of
from tidings.engine.orders import Order
from tidings.engine.roster import Roster, tokens_in
from tidings.engine.teams import may_steer
from tidings.model.delivery import Delivery
from tidings.model.errors import TidingsError
from tidings.model.ids import notification_of
from tidings.model.requests import Caller
from tidings.model.views import Accepted
from tidings.store import copied_addresses, queue, submissions
from tidings.store.database import Transaction
from tidings.store.submissions import KeyHolder

TURN_SECONDS = 0.05
"""Ordinary orders never take this long together. One heavy template's render can."""

Answers = list[Accepted | TidingsError]


async def accept_in_turns(
    write: Callable[..., Awaitable[Answers]], context: Context, orders: Sequence[Order]
) -> Answers:
    """Takes more transactions when rendering is slow, so that other writes get in between."""
    answers: Answers = []
    urgent = write == context.db.urgent
    while len(answers) < len(orders):
        rest = orders[len(answers) :]
        with (
            context.handovers.around(rest, urgent=urgent) if context.handovers else nullcontext() as handover
        ):
            answers += await write(accept, context, rest, TURN_SECONDS, handover)
    return answers


async def accept(
    tx: Transaction,
    context: Context,
    orders: Sequence[Order],
    seconds: float = math.inf,
    handover: Handover | None = None,
) -> Answers:
    """After drafting for `seconds` it takes no further order, and answers only those that it took."""
    user_ids = {order.user_id for order in orders if order.user_id}
    if patches := [order.patch for order in orders if order.patch]:
        roster = await Roster.lock(tx, context, user_ids, tokens_in(patches))
    else:
        roster = await Roster.read(tx, context, user_ids)
    now = context.clock.now()
    # Both forms are looked up, since the key's first request may have been of another category.
    hashed = {order.key: context.hasher.hashed_key(order.key) for order in orders}
    keys = {(order.caller.team, key) for order in orders for key in (order.key, hashed[order.key])}
    holders = await submissions.key_holders(tx, "notification", keys, now, context.hasher.digest)
    templates = await context.catalog.current(tx, {order.request.template for order in orders})
    drafter = Drafter(context, roster, templates, now)

    drafts: list[Draft] = []
    answers: Answers = []
    deadline = time.monotonic() + seconds
    for order in orders:
        if answers and time.monotonic() >= deadline:
            break
        caller = order.caller
        secret_holder = holders.get((caller.team, hashed[order.key]))
        holder = (secret_holder and _known_to(caller, secret_holder)) or holders.get((caller.team, order.key))
        if holder:
            same = holder.fingerprint == order.fingerprint
            answers.append(Accepted(holder.id, True) if same else conflict(notification_id=holder.id))
            continue
        try:
            draft = drafter.draft(order)
        except TidingsError as refusal:
            answers.append(refusal)
            continue
        submission = draft.submission
        if submission.sensitive:
            if secret_holder:
                answers.append(conflict())
                continue
            _hash_keys(context, draft)
        if order.patch and draft.user:
            roster.put(draft.user)
        holders[submission.team, submission.idempotency_key] = KeyHolder(
            submission.id, order.fingerprint, submission.key_expires_at, submission.category
        )
        drafts.append(draft)
        answers.append(Accepted(submission.id, False))

    if drafts:
        if patches:
            await roster.save()
        repeats = await _store_requests(tx, context, drafts, now)
        if handover:
            await handover.claim(tx, drafts, roster)
        await _store_deliveries(tx, context, drafts, repeats, now)
    return answers


def conflict(**first: Any) -> TidingsError:
    detail = (
        "idempotency_key: was used for a different request. Use a new key, or repeat that request exactly."
    )
    return TidingsError("idempotency_conflict", detail, field="idempotency_key", **first)


def _known_to(caller: Caller, holder: KeyHolder) -> KeyHolder | None:
    """A caller who may not send a sensitive category gets no answer that confirms one of its keys."""
    allowed = caller.categories is None or holder.category is None or holder.category in caller.categories
    return holder if allowed else None


def _hash_keys(context: Context, draft: Draft) -> None:
    submission, hashed = draft.submission, context.hasher.hashed_key
    submission.idempotency_key = hashed(submission.idempotency_key)
    if submission.replace_key:
        submission.replace_key = hashed(submission.replace_key)
        for delivery in draft.deliveries:
            delivery.replace_key = submission.replace_key


async def _store_requests(tx: Transaction, context: Context, drafts: list[Draft], now: int) -> set[str]:
    """Returns the ids of those that repeat recent content, and so are suppressed."""
    await submissions.insert(tx, [draft.submission for draft in drafts])
    repeats: set[str] = set()
    if contents := contents_of(context, drafts, now):
        firsts = await submissions.first_with_content(tx, contents, now)
        repeats = {each for holder, digest, each, _ in contents if firsts.get((holder, digest), each) != each}
    for draft in drafts:
        if draft.submission.id in repeats:
            draft.suppress("duplicate", now)
        elif draft.order.request.attachments:
            await submissions.save_attachments(tx, draft.submission.id, draft.order.request.attachments)
    return repeats


async def _store_deliveries(
    tx: Transaction, context: Context, drafts: list[Draft], repeats: set[str], now: int
) -> None:
    await context.ledger.add(tx, [delivery for draft in drafts for delivery in draft.deliveries])
    if copies := {
        (delivery.address_key, draft.user.number)
        for draft in drafts
        if draft.order.to and draft.user
        for delivery in draft.deliveries
        if delivery.address_key is not None
    }:
        await copied_addresses.add(tx, copies)
    # A repeat is not sent, so it must not replace what it repeats.
    replacing = [d for d in drafts if d.submission.replace_key and d.submission.id not in repeats]
    replaced = await _lock_replaced(tx, context, replacing) if replacing else []
    # In the order that all writers keep: deliveries are locked first, and then digests, all at once.
    if events := [d for d in drafts if d.digest_subject and any(each.is_open for each in d.deliveries)]:
        await join(tx, context, events, now)
    if replaced:
        await context.ledger.cancel(tx, replaced, "replaced", now)


async def _lock_replaced(tx: Transaction, context: Context, drafts: list[Draft]) -> list[Delivery]:
    """Each replaces only what came before it, and only what its caller could cancel."""
    await tx.lock("replace")  # Of two at once on different nodes, one must see the other.
    latest: dict[tuple[int, str], dict[Caller, str]] = {}
    for draft in drafts:
        if draft.user and (key := draft.order.request.replace_key):
            for form in (key, context.hasher.hashed_key(key)):
                latest.setdefault((draft.user.number, form), {})[draft.order.caller] = draft.submission.id
    found = await queue.lock_replaced(tx, latest)
    requests = await submissions.load(tx, {notification_of(each.id) for each in found})
    new = {draft.submission.id for draft in drafts}

    def is_replaced(delivery: Delivery) -> bool:
        was = requests[notification_of(delivery.id)]
        return any(
            (was.id not in new or was.id < newest) and may_steer(caller, was.team, was.category)
            for caller, newest in latest[delivery.user_number or 0, was.replace_key or ""].items()
        )

    return list(filter(is_replaced, found))
