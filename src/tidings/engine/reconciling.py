"""Applies receipts to their deliveries and addresses. Their order, and repeats of them, change nothing."""

import re
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from tidings.engine import blocking
from tidings.engine.blocking import AddressNews
from tidings.engine.context import Context
from tidings.engine.opting_out import Objection, opt_out
from tidings.engine.standings import other_keys
from tidings.model.blocks import ALL_SENDERS
from tidings.model.category import MARKETING
from tidings.model.channels import Channel
from tidings.model.delivery import Delivery, Event, State, lane_of
from tidings.model.message import Receipt, ReceiptKind
from tidings.model.user import ANY, choice_key
from tidings.policy.blocks import Happening
from tidings.policy.status import advance
from tidings.store import history, queue, receipts, users
from tidings.store.counts import Tally
from tidings.store.database import Transaction

_STATUSES: dict[ReceiptKind, tuple[State, str | None]] = {
    ReceiptKind.SENT: ("sent", None),
    ReceiptKind.DELIVERED: ("delivered", None),
    ReceiptKind.FAILED: ("failed", "rejected"),
    ReceiptKind.BOUNCED: ("failed", "bounced"),
    ReceiptKind.COMPLAINED: ("sent", None),
    ReceiptKind.UNSUBSCRIBED: ("sent", None),
}
_HAPPENINGS: dict[ReceiptKind, Happening] = {
    ReceiptKind.BOUNCED: "bounced",
    ReceiptKind.STOPPED: "stopped",
    ReceiptKind.STARTED: "started",
}
_OBJECTIONS = {ReceiptKind.COMPLAINED: "complaint", ReceiptKind.UNSUBSCRIBED: "provider"}
ABOUT_THE_ADDRESS = frozenset({*_HAPPENINGS, *_OBJECTIONS})
_NO_MARKETING = choice_key(MARKETING, ANY)
_ERROR_CODE = re.compile(r"\b[45]\.[0-9]\.[0-9]{1,3}\b|\berror [0-9]{1,5}\b")


class Report(Struct, gc=False):
    """A verified receipt, whose address is normalised."""

    provider: str
    channel: Channel
    receipt: Receipt
    address_key: int | None
    other_keys: tuple[int, ...] = ()
    """Of the address's other spellings."""


async def reconcile(tx: Transaction, context: Context, reports: Sequence[Report], now: int) -> list[int]:
    """Returns the positions of those that name only a vendor's id, and one that no delivery has."""
    if any(report.receipt.kind in ABOUT_THE_ADDRESS for report in reports):
        await users.lock(tx)
    ids = await _delivery_ids(tx, reports)
    books = _Books(context, now)
    await books.lock(tx, {each for each in ids if each})
    for report, delivery_id in zip(reports, ids, strict=True):
        books.enter(report, delivery_id)
    await books.save(tx)
    return [
        position
        for position, receipt in enumerate(report.receipt for report in reports)
        if ids[position] is None and receipt.provider_id and receipt.kind in _STATUSES
    ]


async def _delivery_ids(tx: Transaction, reports: Sequence[Report]) -> list[str | None]:
    unnamed = {r.receipt.provider_id for r in reports if r.receipt.provider_id and not r.receipt.delivery_id}
    known = await receipts.delivery_ids(tx, unnamed)
    return [r.receipt.delivery_id or known.get((r.provider, r.receipt.provider_id)) for r in reports]


class _Books:
    """What one transaction's receipts change."""

    def __init__(self, context: Context, now: int) -> None:
        self._context = context
        self._now = now
        self._stored: dict[str, Delivery] = {}
        self._changed: dict[str, Delivery] = {}
        self._news: list[AddressNews] = []
        self._objections: list[Objection] = []
        self._complaints = Tally()

    async def lock(self, tx: Transaction, ids: set[str]) -> None:
        # The queue comes first: a row that a worker is moving is in the history by the time its lock is free.
        if ids:
            self._stored = {each.id: each for each in await queue.lock(tx, sorted(ids))}
        if finished := sorted(ids - self._stored.keys()):
            self._stored |= {each.id: each for each in await history.load(tx, finished, lock=True)}

    def enter(self, report: Report, delivery_id: str | None) -> None:
        kind = report.receipt.kind
        delivery = self._changed.get(delivery_id or "") or self._stored.get(delivery_id or "")
        heard = (
            [event.kind for event in delivery.history() if event.provider == report.provider]
            if delivery
            else []
        )
        if delivery and not heard and delivery.provider != report.provider:
            delivery = None  # This provider was never given it.
        if delivery and kind in _STATUSES:
            if kind in heard:
                return
            self._advance(replace(delivery), report)
        if kind in ABOUT_THE_ADDRESS:
            self._note_address(report, delivery)

    async def save(self, tx: Transaction) -> None:
        context = self._context
        changes = [(self._stored[each], delivery) for each, delivery in self._changed.items()]
        await blocking.record(tx, context, self._news, self._now)
        await opt_out(tx, context, self._objections, self._now)
        await context.ledger.update(tx, [now for was, now in changes if was.is_open])
        await context.ledger.amend(tx, [(was, now) for was, now in changes if not was.is_open])
        await self._complaints.save(tx)

    def _advance(self, delivery: Delivery, report: Report) -> None:
        receipt, before = report.receipt, (delivery.state, delivery.reason)
        # After a failover, that the first provider's copy was lost says nothing about the second's.
        if receipt.kind is not ReceiptKind.FAILED or delivery.provider == report.provider:
            advance(delivery, *_STATUSES[receipt.kind], self._now)
        if delivery.is_open:
            return
        if delivery.provider == report.provider:
            delivery.provider_id = delivery.provider_id or receipt.provider_id
        elif (delivery.state, delivery.reason) != before:
            delivery.provider, delivery.provider_id = report.provider, receipt.provider_id
        if receipt.kind is ReceiptKind.COMPLAINED and all(e.kind != receipt.kind for e in delivery.history()):
            self._complaints.add(delivery.lane, "complained", None, 1)
        # A worker knows its own `sent` by the lack of a detail.
        detail = receipt.detail or ("receipt" if receipt.kind is ReceiptKind.SENT else None)
        if receipt.detail and self._context.config.rules_of(lane_of(delivery.lane).category).sensitive:
            # It may quote the message, whose data is no longer there to be looked for.
            detail = " ".join([*_ERROR_CODE.findall(receipt.detail), "[hidden]"])
        delivery.record(Event(receipt.at or self._now, receipt.kind.value, report.provider, detail))
        self._changed[delivery.id] = delivery

    def _note_address(self, report: Report, delivery: Delivery | None) -> None:
        kind, at = report.receipt.kind, report.receipt.at
        channel, key, address = report.channel, report.address_key, report.receipt.address
        if delivery and delivery.address_key is not None and (kind in _STATUSES or key is None):
            channel, key, address = lane_of(delivery.lane).channel, delivery.address_key, delivery.address
        if delivery and kind is ReceiptKind.STOPPED and at is None and not delivery.is_open:
            at = delivery.due_at  # The STOP that refused it came before it, and so before any later START.
        if kind in _OBJECTIONS:
            user = delivery.user_number if delivery else None
            self._objections.append(Objection(_NO_MARKETING, _OBJECTIONS[kind], user, channel, key, at))
        elif key is not None:
            others = report.other_keys or other_keys(self._context, channel, address or "")
            sender = report.receipt.sender_id or ALL_SENDERS
            self._news.append(AddressNews(_HAPPENINGS[kind], channel, key, address, at, sender, others))
