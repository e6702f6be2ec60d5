"""Finds the users, campaigns and notifications that match a text."""

from msgspec import Struct

from tidings.engine.campaigns import queries as campaign_queries
from tidings.engine.content.inert_links import with_inert_links
from tidings.engine.content.rendering import Renderer
from tidings.engine.content.sensitive import searchable_categories
from tidings.engine.core.wiring import Core
from tidings.engine.notifications.views import notification_views
from tidings.engine.search import queries as search_queries
from tidings.engine.users import queries as user_queries
from tidings.engine.users.address_keys import keys_on_channels
from tidings.model.features.notifications import NotificationView
from tidings.model.ids import notification_of
from tidings.model.user import Profile
from tidings.store.database import Transaction

_MATCHES = 25


class Matches(Struct):
    users: list[Profile]
    campaign_ids: list[str]
    notifications: list[NotificationView]


class SupportSearch:
    """The search behind the console's search box."""

    def __init__(self, core: Core, renderer: Renderer) -> None:
        self._renderer = renderer
        self._core = core

    async def find(self, text: str) -> Matches:
        """Searches by any id, an idempotency key, a push token, or an address in any spelling."""
        core = self._core
        address_keys = set(keys_on_channels(core, text, core.routing.channels))
        return with_inert_links(self._renderer, await core.db.read(self._search, text, address_keys))

    async def _search(self, tx: Transaction, text: str, address_keys: set[int]) -> Matches:
        users = [
            *(await user_queries.by_id(tx, [text])).values(),
            *await user_queries.holding(tx, address_keys),
        ]
        keyed = await search_queries.submissions_with_key(
            tx, text, searchable_categories(self._core), _MATCHES
        )
        addressed = await search_queries.sent_without_user(tx, address_keys, _MATCHES)
        ids = sorted({notification_of(each) for each in (text, *keyed, *addressed)}, reverse=True)
        return Matches(
            list({user.number: user.profile for user in users}.values())[:_MATCHES],
            sorted(await campaign_queries.load(tx, [text, *keyed]), reverse=True),
            await notification_views(tx, self._core, ids),
        )
