"""What all parts of the engine share."""

from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING

from tidings.config import Config
from tidings.engine.catalog import Catalog
from tidings.engine.hashing import Hasher
from tidings.engine.ledger import Ledger
from tidings.engine.metering import Meter
from tidings.engine.rendering import Renderer
from tidings.engine.routing import Routing
from tidings.model.category import Category
from tidings.model.clock import Clock
from tidings.model.errors import InvalidError, suggest
from tidings.model.hold import Hold
from tidings.model.ids import IdSource
from tidings.model.submission import Campaign
from tidings.model.user import OptOut, User
from tidings.store import nodes
from tidings.store.database import Database, Transaction

if TYPE_CHECKING:
    from tidings.engine.dispatch.handover import Handovers


class Context:
    def __init__(self, config: Config, db: Database, clock: Clock, hasher: Hasher, routing: Routing) -> None:
        self.config = config
        self.db = db
        self.clock = clock
        self.hasher = hasher
        self.routing = routing
        self.ids = IdSource()
        self.catalog = Catalog(config)
        self.renderer = Renderer(config, hasher)
        self.ledger = Ledger()
        self.meter = Meter()
        self.hold: Hold | None = None
        """Set while work is held after a restore. Only a process that runs a worker keeps it current."""
        self.opt_out_followers: list[Callable[[Transaction, Sequence[OptOut]], Awaitable[None]]] = []
        self.campaign_followers: list[Callable[[Transaction, Campaign], Awaitable[None]]] = []
        """Given a campaign whose status changed, in the same transaction."""
        self.expand_campaigns: Callable[[], None] = lambda: None
        """Tells this process's worker, if it has one, that a campaign may need more deliveries."""
        self.handovers: Handovers | None = None
        """Of this process's worker."""

    async def look_at_fleet(self) -> None:
        self.routing.fleet.update(await self.db.read(nodes.configs), self.clock.now())

    def category(self, name: str, field: str) -> Category:
        if name not in self.config.categories:
            detail = f"there is no category {name!r:.70}. {suggest(name, self.config.categories)}"
            raise InvalidError(field, detail, code="unknown_category")
        return self.config.categories[name]

    def zone_of(self, user: User | None) -> str:
        return (user and user.profile.timezone) or self.config.default_timezone
