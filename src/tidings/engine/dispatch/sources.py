"""Loads the template and the data that deliveries are rendered from."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from tidings.engine.context import Context
from tidings.engine.idle_cache import IdleCache
from tidings.engine.rendering import Source
from tidings.model.codec import decoder
from tidings.model.collected import Collected
from tidings.model.delivery import Delivery, Lane
from tidings.model.errors import TidingsError
from tidings.model.ids import SUBMISSION_LENGTH
from tidings.model.submission import options_from
from tidings.store import submissions
from tidings.store.database import Transaction

_read_data = decoder(dict[str, Any]).decode


class Sources:
    """Loads what submissions give to their messages. A campaign's is kept while it is being sent."""

    def __init__(self, context: Context) -> None:
        self._catalog = context.catalog
        self._of_campaigns: IdleCache[tuple[str, int | None], Source] = IdleCache(256)

    async def load(
        self, tx: Transaction, lane: Lane, deliveries: Sequence[Delivery], known: Mapping[str, Source] = {}
    ) -> list[Source | TidingsError]:
        """One for each delivery. An error means that its template can no longer be compiled.

        `known` has, by submission, those that need no loading.
        """
        keys = [(delivery.id[:SUBMISSION_LENGTH], delivery.version) for delivery in deliveries]
        return await self._load(tx, lane, keys, known)

    async def of_campaign(self, tx: Transaction, lane: Lane, version: int) -> Source:
        """Raises TidingsError if that version can no longer be compiled."""
        [source] = await self._load(tx, lane, [(lane.campaign_id, version)], {})
        if isinstance(source, TidingsError):
            raise source
        return source

    async def _load(
        self, tx: Transaction, lane: Lane, keys: Sequence[tuple[str, int | None]], known: Mapping[str, Source]
    ) -> list[Source | TidingsError]:
        wanted = set(keys)
        found: dict[tuple[str, int | None], Source | TidingsError] = {
            key: source for key in wanted if (source := known.get(key[0]) or self._of_campaigns.get(key))
        }
        if missing := wanted - found.keys():
            rows = {row[0]: row for row in await submissions.to_render(tx, {each for each, _ in missing})}
            for key in missing:
                _, kind, template_id, accepted_version, data, options_text = rows[key[0]]
                try:
                    template = await self._catalog.load(tx, template_id, key[1] or accepted_version)
                except TidingsError as error:
                    found[key] = error
                    continue
                if kind == "digest":
                    source = Source(template, {}, options_from(options_text), awaits_events=True)
                    if data:
                        source.fill(decoder(Collected).decode(data))
                else:
                    source = Source.of_one(template, _read_data(data or "{}"), options_from(options_text))
                found[key] = source
                if lane.campaign_id:
                    tx.on_commit.append(partial(self._of_campaigns.put, key, source))
        return [found[key] for key in keys]
