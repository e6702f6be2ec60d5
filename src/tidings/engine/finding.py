"""What only a person asks: what matches this text, and why did these fail?"""

from collections.abc import Collection

from msgspec import Struct

from tidings.engine.context import Context
from tidings.engine.inert_links import with_inert_links
from tidings.engine.paging import page_of, position
from tidings.engine.presenting import delivery_views, notification_views
from tidings.engine.sensitive_keys import searchable_categories
from tidings.engine.traces import keys_on_channels
from tidings.model.delivery import lane_of
from tidings.model.ids import AFTER_ALL, SUBMISSION_LENGTH, notification_of
from tidings.model.user import Profile
from tidings.model.views import DeliveryView, NotificationView, Page
from tidings.store import campaigns, finding, history, submissions, users
from tidings.store.database import Transaction

DEAD_LETTERS_AT_ONCE = 5000

_MATCHES = 25
_EXAMPLES = 5


class Matches(Struct):
    users: list[Profile]
    campaign_ids: list[str]
    notifications: list[NotificationView]


class Cause(Struct):
    channel: str
    reason: str
    provider: str | None
    count: int
    newest: list[DeliveryView]


class Finder:
    def __init__(self, context: Context) -> None:
        self._context = context

    async def search(self, text: str) -> Matches:
        """By any id, an idempotency key, a push token, or an address in any spelling."""
        context = self._context
        address_keys = set(keys_on_channels(context, text, context.routing.channels))
        return with_inert_links(context.renderer, await context.db.read(self._search, text, address_keys))

    async def causes(self, cursor: str | None = None) -> Page[Cause]:
        """Groups the newest dead letters, largest group first. The cursor leads to the older ones."""
        causes = await self._context.db.read(self._causes, position(cursor, AFTER_ALL))
        return with_inert_links(self._context.renderer, causes)

    async def showable(self, notification_ids: Collection[str]) -> set[str]:
        """Those that are known to hold no sensitive data."""
        wanted = {each[:SUBMISSION_LENGTH] for each in notification_ids}
        accepted = await self._context.db.read(submissions.load, wanted)
        rules_of = self._context.config.rules_of
        plain = {s.id for s in accepted.values() if not (s.sensitive or rules_of(s.category).sensitive)}
        return {each for each in notification_ids if each[:SUBMISSION_LENGTH] in plain}

    async def _search(self, tx: Transaction, text: str, address_keys: set[int]) -> Matches:
        people = [*(await users.by_id(tx, [text])).values(), *await users.holding(tx, address_keys)]
        keyed = await finding.submissions_with_key(tx, text, searchable_categories(self._context), _MATCHES)
        addressed = await finding.sent_without_user(tx, address_keys, _MATCHES)
        ids = sorted({notification_of(each) for each in (text, *keyed, *addressed)}, reverse=True)
        return Matches(
            list({user.number: user.profile for user in people}.values())[:_MATCHES],
            sorted(await campaigns.load(tx, [text, *keyed]), reverse=True),
            await notification_views(tx, self._context, ids),
        )

    async def _causes(self, tx: Transaction, before: str) -> Page[Cause]:
        rows = await finding.dead_letters(tx, before, DEAD_LETTERS_AT_ONCE + 1)
        page = page_of(rows, DEAD_LETTERS_AT_ONCE, lambda row: row[0])
        groups: dict[tuple[str, str, str | None], list[str]] = {}
        for delivery_id, lane, reason, provider in page.items:
            blamed = None if reason == "no_provider" else provider
            groups.setdefault((lane_of(lane).channel.name, reason, blamed), []).append(delivery_id)
        examples = await history.load(tx, [each for ids in groups.values() for each in ids[:_EXAMPLES]])
        views = {view.id: view for view in await delivery_views(tx, self._context, examples)}
        causes = [
            Cause(*cause, len(ids), [views[each] for each in ids[:_EXAMPLES]])
            for cause, ids in groups.items()
        ]
        return Page(sorted(causes, key=lambda cause: -cause.count), page.next_cursor)
