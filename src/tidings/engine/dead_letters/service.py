"""Lists and replays dead letters."""

import builtins
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress

from msgspec.structs import replace

from tidings.engine.campaigns import queries as campaign_queries
from tidings.engine.campaigns.auto_pause import forgive, save_status
from tidings.engine.content.catalog import BUILT_IN, Catalog
from tidings.engine.content.inert_links import with_inert_links
from tidings.engine.content.inputs import RenderInputs
from tidings.engine.content.rendering import RenderInput
from tidings.engine.core import ledger
from tidings.engine.core.paging import page_of, position
from tidings.engine.core.wiring import Core
from tidings.engine.dead_letters.causes import Cause, group_by_cause
from tidings.engine.notifications.filters import search_for
from tidings.engine.notifications.views import delivery_views
from tidings.engine.outbox import queries as outbox_queries
from tidings.engine.users import queries as user_queries
from tidings.model.codec import Given, parsed
from tidings.model.delivery import Delivery, lane_of
from tidings.model.errors import InvalidError, TidingsError
from tidings.model.features.dead_letters import Replayed, ReplayRequest
from tidings.model.features.notifications import DeliveryView, ListQuery
from tidings.model.features.outbox import Refusal
from tidings.model.ids import AFTER_ALL, SUBMISSION_LENGTH, replay_id, replayed_id
from tidings.model.limits import check_batch, check_id
from tidings.model.paging import Page, Paging
from tidings.model.submission import Submission
from tidings.store import history, lookup, submissions
from tidings.store.database import Transaction
from tidings.templates import CompiledTemplate

_CHUNK = 250
_RENDER_SECONDS = 0.02
"""How long one transaction may spend rendering, since a login code may be waiting for it."""


class DeadLetters:
    """The deliveries that failed through no fault of their address, and can be replayed."""

    def __init__(self, core: Core, catalog: Catalog) -> None:
        self._core = core
        self._catalog = catalog
        self._renderer = catalog.renderer
        self._render_inputs = RenderInputs(catalog)

    async def list(self, query: Given[ListQuery] | None = None) -> Page[DeliveryView]:
        """Lists dead letters, newest first, without those that were replayed."""
        return await self._core.db.read(self._list, parsed(query or {}, ListQuery))

    async def replay(self, request: Given[ReplayRequest]) -> Replayed:
        """Replays dead letters, each at most once, as a new delivery that passes the gate again.

        It uses the template's current version, unless its campaign pins one.
        """
        wanted = parsed(request, ReplayRequest)
        if (wanted.ids is not None) + wanted.narrows() + wanted.all != 1:
            raise InvalidError(None, 'Say what to replay with one of: ids, a filter, or "all": true.')
        db = self._core.db
        if wanted.ids is not None:
            check_batch(len(wanted.ids), "ids")
            ids = sorted({check_id(each, "ids") for each in wanted.ids})
            replayed = await self._replay_all(ids)
            return Replayed(replayed, len(ids) - replayed)

        search = replace(await db.read(search_for, self._core, wanted), only_dead_letters=True)
        total = Replayed(0, 0)
        while ids := await db.read(lookup.newest, search, _CHUNK):
            replayed = await self._replay_all(ids)
            total.replayed += replayed
            total.skipped += len(ids) - replayed
            search.before = ids[-1]
        return total

    async def causes(self, cursor: str | None = None) -> Page[Cause]:
        """Groups the newest dead letters, largest group first. The cursor leads to the older ones."""
        causes = await self._core.db.read(group_by_cause, self._core, position(cursor, AFTER_ALL))
        return with_inert_links(self._renderer, causes)

    async def refusals(self, paging: Given[Paging] | None = None) -> Page[Refusal]:
        """Lists the requests made with `tidings.enqueue` that could not be accepted, newest first."""
        page = parsed(paging or {}, Paging)
        found = await self._core.db.read(
            outbox_queries.newest_refusals, position(page.cursor, AFTER_ALL), page.limit + 1
        )
        return page_of(found, page.limit, lambda refusal: refusal.id)

    async def _list(self, tx: Transaction, query: ListQuery) -> Page[DeliveryView]:
        search = await search_for(tx, self._core, query, position(query.cursor, AFTER_ALL))
        ids = await lookup.newest(tx, replace(search, only_dead_letters=True), query.limit + 1)
        views = await delivery_views(tx, self._core, (await history.load(tx, ids))[::-1])
        return page_of(views, query.limit, lambda view: view.id)

    async def _replay_all(self, ids: Sequence[str]) -> int:
        total = 0
        while ids:
            replayed, ids = await self._core.db.write_bulk(self._replay, ids)
            total += replayed
        return total

    async def _replay(self, tx: Transaction, ids: Sequence[str]) -> tuple[int, Sequence[str]]:
        """Replays what it has time for. Returns how many, and the ids that are left."""
        core, now = self._core, self._core.clock.now()
        dead = await history.lock_dead_letters(tx, ids)
        replayed_before = await lookup.existing(tx, [replay_id(each.id) for each in dead])
        accepted = await submissions.load(tx, {each.id[:SUBMISSION_LENGTH] for each in dead})
        current = await self._catalog.current(tx, {each.template for each in accepted.values()})
        current |= {name: (version, each) for (name, version), each in BUILT_IN.items()}
        owners = await campaign_queries.load(
            tx, [s.id for s in accepted.values() if s.kind == "campaign"], lock=True
        )
        pinned = {each for each, to in (await campaign_queries.targeting(tx, owners)).items() if to.pinned}

        candidates = []
        for was in dead:
            submission = accepted[was.id[:SUBMISSION_LENGTH]]
            campaign = owners.get(submission.id)
            if not (
                replay_id(was.id) in replayed_before
                or submission.sensitive
                or submission.data is None
                or was.address is None
                or (campaign and campaign.status == "canceled")
            ):
                latest = current.get(submission.template)
                versions = (
                    [submission.version]
                    if submission.id in pinned
                    else [*_versions_to_try(submission, latest)]
                )
                candidates += [_replay_of(was, submission, version, now) for version in versions]
        # A replay that cannot render would only fail, and use up the dead letter's one replay.
        replays, left = await self._renderable(tx, candidates)
        for campaign_id in {lane_of(each.lane).campaign_id for each in replays} & owners.keys():
            if (campaign := owners[campaign_id]).status == "finished":
                campaign.status, campaign.finished_at = "running", None
                await forgive(tx, campaign.id)  # Or the failures being replayed would pause it at once.
                await save_status(tx, core, campaign)
        await history.mark_replayed(tx, [replayed_id(each.id) or "" for each in replays])
        await ledger.add(tx, core, replays)
        return len(replays), left

    async def _renderable(
        self, tx: Transaction, candidates: Sequence[Delivery]
    ) -> tuple[Sequence[Delivery], Sequence[str]]:
        """Returns each replay's first candidate that renders, and the dead letters left for lack of time."""
        recipients = await user_queries.by_number(
            tx, {each.user_number for each in candidates if each.user_number}
        )
        profiles = {user.number: user.profile for user in recipients}
        loaded: builtins.list[tuple[Delivery, RenderInput | TidingsError]] = []
        for key in {each.lane for each in candidates}:
            group = [each for each in candidates if each.lane == key]
            loaded += zip(group, await self._render_inputs.load(tx, lane_of(key), group), strict=True)

        renderable: dict[str, Delivery] = {}
        seen, left = set[str](), set[str]()
        deadline = time.monotonic() + _RENDER_SECONDS
        for replay, render_input in loaded:
            if seen and replay.id not in seen and time.monotonic() > deadline:
                left.add(replayed_id(replay.id) or "")
                continue
            seen.add(replay.id)
            if replay.id not in renderable and not isinstance(render_input, TidingsError):
                with suppress(TidingsError):
                    profile = profiles.get(replay.user_number or 0)
                    self._renderer.message(replay, lane_of(replay.lane), render_input, profile, None)
                    renderable[replay.id] = replay
        return [*renderable.values()], sorted(left)


def _versions_to_try(submission: Submission, current: tuple[int, CompiledTemplate] | None) -> Iterator[int]:
    is_digest = submission.kind == "digest"
    if current:
        version, template = current[0], current[1].template
        # If the category has changed, consent would be checked for the old one while the new one is sent.
        if template.category == submission.category and (template.digest or not is_digest):
            yield version
    if is_digest:  # Its events have the data that their own version asked for.
        yield submission.version


def _replay_of(was: Delivery, submission: Submission, version: int, now: int) -> Delivery:
    return Delivery(
        id=replay_id(was.id),
        lane=lane_of(was.lane).key_with(),
        user_number=was.user_number,
        user_id=was.user_id,
        address=was.address,
        address_key=was.address_key,
        state="ready",
        reason=None,
        due_at=now,
        expires_at=was.expires_at,
        version=version,
        replace_key=submission.replace_key,
    )
