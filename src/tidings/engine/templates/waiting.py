"""Finds and counts the work that waits on a template's older versions. It only reads, a little at a time."""

from collections.abc import AsyncIterator, Collection, Mapping

from msgspec import Struct

from tidings.engine.campaigns import queries as campaign_queries
from tidings.engine.templates import waiting_queries
from tidings.engine.templates.waiting_queries import OpenSubmission
from tidings.model.delivery import lane_of
from tidings.store import submissions
from tidings.store.database import Database, Transaction

MOST_COUNTED = 100_000
"""Counting stops here, so that storing a template stays quick."""


class Unexpanded(Struct):
    """The users whom a campaign has yet to get to on one channel."""

    campaign_id: str
    template: str
    lane: str
    """The lane of one of the channel's cursors."""
    version: int


async def count_waiting(db: Database, versions: Mapping[str, int], at_most: int) -> dict[str, int]:
    """Counts each template's deliveries and `Unexpanded` parts that wait on versions before the given one."""
    counts = dict.fromkeys(versions, 0)
    revised = {template_id: version for template_id, version in versions.items() if version > 1}
    for part in await db.read(unexpanded, revised) if revised else ():
        counts[part.template] += part.version < revised[part.template]
    for template_id, version in revised.items():
        async for found in open_submissions(db, template_id):
            if (room := at_most - counts[template_id]) <= 0:
                break
            # The events of a digest that collects are counted in its place.
            counted = [each for each in found if not each.collects]
            counts[template_id] += await db.read(waiting_queries.count_older, counted, version, room)
    return counts


async def open_submissions(db: Database, template_id: str) -> AsyncIterator[list[OpenSubmission]]:
    position: str | None = ""
    while position is not None:
        found, position = await db.read(waiting_queries.open_submissions, template_id, position)
        if found:
            yield found


async def unexpanded(tx: Transaction, template_ids: Collection[str]) -> list[Unexpanded]:
    accepted = {
        campaign_id: (template_id, version)
        for campaign_id, template_id, version in await submissions.template_versions(
            tx, await campaign_queries.unfinished(tx)
        )
        if template_id in template_ids
    }
    parts = {}
    for cursor in await campaign_queries.cursors_of(tx, accepted):
        template_id, version = accepted[cursor.campaign_id]
        parts[cursor.campaign_id, lane_of(cursor.lane).channel.name] = Unexpanded(
            cursor.campaign_id, template_id, cursor.lane, max(cursor.applied_versions(), default=version)
        )
    return list(parts.values())
