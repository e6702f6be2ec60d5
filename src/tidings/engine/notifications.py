"""Sending, previewing, reading and canceling notifications."""

from collections.abc import Collection, Sequence
from functools import partial
from operator import attrgetter

from tidings.engine import campaign_canceling
from tidings.engine.accepting import Answers, accept_in_turns
from tidings.engine.batcher import Batcher
from tidings.engine.bulk import in_chunks
from tidings.engine.context import Context
from tidings.engine.dispatch.caps import give_back_unsent
from tidings.engine.orders import Order, key_of, order_from
from tidings.engine.paging import page_of, position
from tidings.engine.presenting import notification_views
from tidings.engine.previewing import preview
from tidings.engine.searching import search_for
from tidings.engine.teams import confine, require_steering
from tidings.model.codec import Given, parsed
from tidings.model.errors import InvalidError, NotFoundError, UnavailableError
from tidings.model.ids import AFTER_ALL, SUBMISSION_LENGTH, deliveries_of, notification_of
from tidings.model.limits import check_id
from tidings.model.requests import OWNER, Caller, CancelRequest, ListQuery, NotificationRequest
from tidings.model.views import Accepted, Canceled, NotificationView, Page, Preview
from tidings.store import lookup, queue
from tidings.store.database import Transaction
from tidings.store.lookup import Search

_CANCEL_CHUNK = 500
_MOST_CRITICAL_IN_CHUNK = 20
"""More are a bulk job, which must not fill the queue that single login codes depend on."""


class Notifications:
    def __init__(self, context: Context) -> None:
        self._context = context
        context.ledger.followers.append(partial(give_back_unsent, context))
        db = context.db
        self._ordinary: Batcher[Order, Accepted] = Batcher(
            partial(
                accept_in_turns, db.write, context
            ),  # SQLite has one writer, so a second batch would only make both smaller.
            subject_of=attrgetter("user_id") if db.dialect == "postgres" else None,
        )
        # A queue of its own, so that a login code gets in when everything else is turned away.
        self._critical: Batcher[Order, Accepted] = Batcher(partial(accept_in_turns, db.urgent, context))

    async def send(
        self, notification: Given[NotificationRequest], *, key: str | None = None, caller: Caller = OWNER
    ) -> Accepted:
        """Returns once it is on disk. `key` stands in for the request's `idempotency_key`."""
        order = self._order(notification, caller, key)
        if not await self._is_critical(order):
            try:
                accepted = self._ordinary.submit(order, order.weight)
            except UnavailableError:
                # Its template may have become critical on another node just now.
                if not await self._context.catalog.critical.has_now(self._context.db, order.request.template):
                    raise
            else:
                return await accepted
        return await self._critical.submit(order, order.weight)

    async def send_batch(
        self, notifications: Sequence[Given[NotificationRequest]], *, caller: Caller = OWNER
    ) -> Answers:
        """Up to 1,000. Each is accepted or refused on its own."""
        return await in_chunks(
            notifications,
            "notifications",
            lambda each: self._order(each, caller),
            self._accept_chunk,
        )

    async def preview(self, notification: Given[NotificationRequest], *, caller: Caller = OWNER) -> Preview:
        """What would be sent, where and when, or why not. It stores nothing and needs no key."""
        order = order_from(self._context, parsed(notification, NotificationRequest), caller, key="")
        return await self._context.db.read(preview, self._context, order)

    async def get(self, notification_id: str) -> NotificationView:
        wanted = [check_id(notification_id, "id")]
        found = await self._context.db.read(notification_views, self._context, wanted)
        if not found:
            raise NotFoundError("notification", notification_id)
        return found[0]

    async def list(self, query: Given[ListQuery] | None = None) -> Page[NotificationView]:
        """Newest first: those with a delivery that matches."""
        return await self._context.db.read(self._list, parsed(query or {}, ListQuery))

    async def cancel(self, notification_id: str, *, caller: Caller = OWNER) -> Canceled:
        """Stops what has not left."""
        found = await self.get(notification_id)
        require_steering(caller, found.team, found.category)
        after, before = deliveries_of(notification_id)
        return await self._cancel(Search(after=after, before=before), dry_run=False)

    async def cancel_matching(self, request: Given[CancelRequest], *, caller: Caller = OWNER) -> Canceled:
        """Also stops the campaigns that match. Leaves out what the caller may not cancel."""
        wanted = parsed(request, CancelRequest)
        if wanted.replace_key is not None and wanted.user_id is None:
            raise InvalidError("user_id", "is required with replace_key.")
        if not wanted.narrows():
            raise InvalidError(None, "Say what to cancel: give user_id, template or another filter.")
        search = await self._context.db.read(search_for, self._context, wanted)
        confine(search, caller)
        if wanted.replace_key is not None:
            search.replace_key = check_id(wanted.replace_key, "replace_key")
        db, stopped = self._context.db, {}
        # Campaigns first, or they would plan new deliveries behind the ones that are being canceled.
        for each in await db.read(campaign_canceling.matching, wanted, search, caller):
            stopped[each] = await db.write(
                campaign_canceling.stop, self._context, each, search, wanted.dry_run
            )
        # A duty ends a canceled campaign's deliveries too, so those were counted when it was canceled.
        counted = {each: how.queued for each, how in stopped.items() if how.queued is not None}
        total = await self._cancel(search, dry_run=wanted.dry_run, counted=counted)
        total.canceled += sum(counted.values())
        total.campaigns = [each for each, how in stopped.items() if how.matched]
        return total

    async def _is_critical(self, order: Order) -> bool:
        request, context = order.request, self._context
        return request.priority == "critical" or await context.catalog.critical.has(
            context.db, request.template
        )

    async def _accept_chunk(self, orders: Sequence[Order]) -> Answers:
        """A few critical orders go first, unless they follow another with the same user or key."""
        context = self._context
        first: dict[int, Order] = {}
        rest: dict[int, Order] = {}
        passed: set[str | None] = set()
        for place, order in enumerate(orders):
            subjects = {order.key, order.user_id or order.key}
            if await self._is_critical(order) and passed.isdisjoint(subjects):
                first[place] = order
            else:
                rest[place] = order
                passed |= subjects
        if not 0 < len(first) <= _MOST_CRITICAL_IN_CHUNK:
            return await accept_in_turns(context.db.chore, context, orders)
        answers = await accept_in_turns(context.db.urgent, context, [*first.values()])
        answers += await accept_in_turns(context.db.chore, context, [*rest.values()])
        by_place = dict(zip([*first, *rest], answers, strict=True))
        return [by_place[place] for place in range(len(orders))]

    def _order(
        self, notification: Given[NotificationRequest], caller: Caller, key: str | None = None
    ) -> Order:
        request = parsed(notification, NotificationRequest)
        return order_from(self._context, request, caller, key_of(request.idempotency_key, key))

    async def _list(self, tx: Transaction, query: ListQuery) -> Page[NotificationView]:
        search = await search_for(tx, self._context, query, position(query.cursor, AFTER_ALL))
        ids: dict[str, None] = {}
        while len(ids) <= query.limit:
            found = await lookup.newest(tx, search, query.limit + 1)
            ids |= dict.fromkeys(map(notification_of, found))
            if len(found) <= query.limit:
                break
            search.before = notification_of(found[-1])
        page = page_of([*ids], query.limit, str)
        return Page(await notification_views(tx, self._context, page.items), page.next_cursor)

    async def _cancel(self, search: Search, *, dry_run: bool, counted: Collection[str] = ()) -> Canceled:
        search.only_open = True
        db, total = self._context.db, Canceled(0, 0)
        while ids := await db.read(lookup.newest, search, _CANCEL_CHUNK):
            stopped, in_flight = await db.chore(self._cancel_chunk, ids, dry_run, counted)
            total.canceled += stopped
            total.in_flight += in_flight
            search.before = ids[-1]
        return total

    async def _cancel_chunk(
        self, tx: Transaction, ids: Sequence[str], dry_run: bool, counted: Collection[str]
    ) -> tuple[int, int]:
        deliveries = await queue.lock(tx, ids)
        in_flight = sum(delivery.state == "sending" for delivery in deliveries)
        known = sum(each.state != "sending" and each.id[:SUBMISSION_LENGTH] in counted for each in deliveries)
        if not dry_run:
            now = self._context.clock.now()
            in_flight = await self._context.ledger.cancel(tx, deliveries, "canceled", now)
        return len(deliveries) - in_flight - known, in_flight
