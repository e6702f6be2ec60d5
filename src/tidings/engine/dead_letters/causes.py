"""Groups dead letters by why they failed, for the console."""

from msgspec import Struct

from tidings.engine.core.paging import page_of
from tidings.engine.core.wiring import Core
from tidings.engine.dead_letters import queries as dead_letter_queries
from tidings.engine.notifications.views import delivery_views
from tidings.model.delivery import lane_of
from tidings.model.features.notifications import DeliveryView
from tidings.model.paging import Page
from tidings.store import history
from tidings.store.database import Transaction

DEAD_LETTERS_AT_ONCE = 5000
_EXAMPLES = 5


class Cause(Struct):
    """The dead letters that share a channel, a reason and a provider."""

    channel: str
    reason: str
    provider: str | None
    count: int
    newest: list[DeliveryView]


async def group_by_cause(tx: Transaction, core: Core, before: str) -> Page[Cause]:
    rows = await dead_letter_queries.dead_letters(tx, before, DEAD_LETTERS_AT_ONCE + 1)
    page = page_of(rows, DEAD_LETTERS_AT_ONCE, lambda row: row[0])
    groups: dict[tuple[str, str, str | None], list[str]] = {}
    for delivery_id, lane, reason, provider in page.items:
        blamed = None if reason == "no_provider" else provider
        groups.setdefault((lane_of(lane).channel.name, reason, blamed), []).append(delivery_id)
    examples = await history.load(tx, [each for ids in groups.values() for each in ids[:_EXAMPLES]])
    views = {view.id: view for view in await delivery_views(tx, core, examples)}
    causes = [
        Cause(*cause, len(ids), [views[each] for each in ids[:_EXAMPLES]]) for cause, ids in groups.items()
    ]
    return Page(sorted(causes, key=lambda cause: -cause.count), page.next_cursor)
