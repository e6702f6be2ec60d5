"""Starting, reading and steering campaigns."""

import asyncio
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from typing import get_args

from msgspec import UNSET, Struct
from msgspec.structs import asdict, replace

from tidings.engine import campaign_canceling
from tidings.engine.accepting import conflict
from tidings.engine.auto_pausing import forgive, save_status
from tidings.engine.campaign_drafting import check_campaign, check_renders, draft_campaign
from tidings.engine.context import Context
from tidings.engine.forecasting import Forecaster
from tidings.engine.idle_cache import IdleCache
from tidings.engine.orders import key_of
from tidings.engine.paging import page_of, position
from tidings.engine.teams import require_steering
from tidings.model.category import Priority
from tidings.model.clock import to_datetime
from tidings.model.codec import Given, parsed, to_canonical_json
from tidings.model.delivery import lane_key, lane_of
from tidings.model.errors import NotFoundError, TidingsError
from tidings.model.forecast import Forecast
from tidings.model.ids import AFTER_ALL, created_at
from tidings.model.limits import check_id
from tidings.model.requests import OWNER, Audience, Caller, CampaignPatch, CampaignRequest, Paging, Status
from tidings.model.submission import Campaign, Targeting
from tidings.model.views import CampaignAccepted, CampaignView, Page
from tidings.store import campaigns, counts, queue, submissions
from tidings.store.campaigns import Cursor
from tidings.store.database import Transaction

_MOST_IDS_LISTED = 100
_LARGE_TARGETING_BYTES = 16 * 1024


class _Outline(Struct):
    """What a view shows of a campaign's targeting."""

    audience: Audience
    excluded_users: int
    channels: list[str]
    pinned: bool


class Campaigns:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._forecast_turn = asyncio.Lock()
        self._large_outlines: IdleCache[str, _Outline] = IdleCache(256)

    async def send(
        self, campaign: Given[CampaignRequest], *, key: str | None = None, caller: Caller = OWNER
    ) -> CampaignAccepted:
        """Returns once it is on disk. Its audience is walked later, as its messages leave."""
        request = parsed(campaign, CampaignRequest)
        key = key_of(request.idempotency_key, key)
        check_campaign(self._context, request)
        fingerprint = self._context.hasher.digest(to_canonical_json(replace(request, idempotency_key=None)))
        context, db = self._context, self._context.db
        while True:
            checked: int | TidingsError
            try:
                draft = await db.read(draft_campaign, context, request, caller, key, fingerprint)
                await check_renders(context, draft)
                checked = draft.submission.version
            except TidingsError as refusal:
                checked = refusal  # A repeat of an accepted request must still get its first answer.
            if accepted := await db.write(self._accept, request, caller, key, fingerprint, checked):
                return accepted

    async def preview(self, campaign: Given[CampaignRequest], *, caller: Caller = OWNER) -> Forecast:
        """What `send` would do with the same request, or its refusal. Needs no key and stores nothing."""
        context, request = self._context, parsed(campaign, CampaignRequest)
        check_campaign(context, request)
        draft = await context.db.read(draft_campaign, context, request, caller, "", 0)
        await check_renders(context, draft)
        forecast = await Forecaster(context, draft, caller).run(self._forecast_turn)
        forecast.notes += [
            f"The template has {name}, but no provider serves it for {forecast.category}, so it is left out."
            for name in draft.unserved
        ]
        return forecast

    async def get(self, campaign_id: str) -> CampaignView:
        return await self._context.db.read(self._get, check_id(campaign_id, "id"))

    async def list(self, paging: Given[Paging] | None = None) -> Page[CampaignView]:
        """Newest first."""
        return await self._context.db.read(self._list, parsed(paging or {}, Paging))

    async def pause(self, campaign_id: str, *, caller: Caller = OWNER) -> CampaignView:
        """Also holds what is already queued."""
        return await self._steer(campaign_id, caller, status="paused")

    async def resume(self, campaign_id: str, *, caller: Caller = OWNER) -> CampaignView:
        """If it paused itself, what made it do so counts no longer."""
        return await self._steer(campaign_id, caller, status="running", pause_reason=None)

    async def cancel(self, campaign_id: str, *, caller: Caller = OWNER) -> CampaignView:
        """Those whom it has not reached yet get no notification."""
        return await self._steer(campaign_id, caller, status="canceled")

    async def update(
        self, campaign_id: str, changes: Given[CampaignPatch], *, caller: Caller = OWNER
    ) -> CampaignView:
        patch = parsed(changes, CampaignPatch)
        given = {name: value for name, value in asdict(patch).items() if value is not UNSET}
        if "rate" in given:
            given["rate"] = patch.rate or None
        return await self._steer(campaign_id, caller, **given)

    async def _accept(
        self,
        tx: Transaction,
        request: CampaignRequest,
        caller: Caller,
        key: str,
        fingerprint: int,
        checked: int | TidingsError,
    ) -> CampaignAccepted | None:
        """`checked` is the version that passed, or the refusal. Returns None if the version has changed."""
        context = self._context
        holders = await submissions.key_holders(tx, "campaign", [(caller.team, key)], context.clock.now())
        if holder := holders.get((caller.team, key)):
            if holder.fingerprint != fingerprint:
                raise conflict(campaign_id=holder.id)
            return CampaignAccepted(holder.id, duplicate=True)
        if isinstance(checked, TidingsError):
            raise checked

        # Drafted again, so that its id and its times are those of this commit.
        draft = await draft_campaign(tx, context, request, caller, key, fingerprint)
        submission = draft.submission
        if submission.version != checked:
            return None
        cursors = [
            Cursor(
                submission.id,
                lane_key(route, submission.category, submission.priority, submission.id),
                int(i == 0),
            )
            for channel in draft.targeting.channels
            for i, route in enumerate(context.routing.routes(channel, submission.category))
        ]
        await submissions.insert(tx, [submission])
        await campaigns.insert(tx, draft.campaign, draft.targeting, cursors)
        tx.on_commit.append(context.expand_campaigns)
        return CampaignAccepted(submission.id, duplicate=False)

    async def _steer(self, campaign_id: str, caller: Caller, **changes: object) -> CampaignView:
        await self._context.db.write(self._change, check_id(campaign_id, "id"), caller, changes)
        return await self.get(campaign_id)

    async def _change(
        self, tx: Transaction, campaign_id: str, caller: Caller, changes: dict[str, object]
    ) -> None:
        found = await campaigns.load(tx, [campaign_id], lock=True)
        if not found:
            raise NotFoundError("campaign", campaign_id)
        accepted = (await submissions.load(tx, [campaign_id]))[campaign_id]
        require_steering(caller, accepted.team, accepted.category)
        was = found[campaign_id]
        changed = replace(was, **changes)
        if changed == was:
            return
        if was.status in ("finished", "canceled"):
            raise TidingsError(
                "campaign_over", f"This campaign is {was.status}, so it cannot change.", status=409
            )
        if changed.status == "canceled":
            await campaign_canceling.cancel(tx, self._context, was)
            return
        if was.pause_reason and changed.status == "running":
            await forgive(tx, campaign_id)
        if changed.status == was.status:
            await campaigns.save(tx, changed)
        else:
            await save_status(tx, self._context, changed)

    async def _get(self, tx: Transaction, campaign_id: str) -> CampaignView:
        found = await campaigns.load(tx, [campaign_id])
        if not found:
            raise NotFoundError("campaign", campaign_id)
        targeting = (await campaigns.targeting(tx, found))[campaign_id]
        [view] = await self._views(tx, [*found.values()], {campaign_id: _outline(targeting, math.inf)})
        return view

    async def _list(self, tx: Transaction, paging: Paging) -> Page[CampaignView]:
        found = await campaigns.newest(tx, position(paging.cursor, AFTER_ALL), paging.limit + 1)
        views = await self._views(tx, found, await self._outlines(tx, [each.id for each in found]))
        return page_of(views, paging.limit, lambda view: view.campaign_id)

    async def _outlines(self, tx: Transaction, ids: Sequence[str]) -> dict[str, _Outline]:
        """Large ones are read one at a time, so that a page never holds their excluded ids together."""
        large = await campaigns.larger_than(tx, ids, _LARGE_TARGETING_BYTES)
        small = await campaigns.targeting(tx, set(ids) - large)
        outlines = {each: _outline(targeting, _MOST_IDS_LISTED) for each, targeting in small.items()}
        for each in large:
            if (outline := self._large_outlines.get(each)) is None:
                outline = _outline((await campaigns.targeting(tx, [each]))[each], _MOST_IDS_LISTED)
                tx.on_commit.append(partial(self._large_outlines.put, each, outline))
            outlines[each] = outline
        return outlines

    async def _views(
        self, tx: Transaction, found: Sequence[Campaign], outlines: Mapping[str, _Outline]
    ) -> Sequence[CampaignView]:
        ids, now = [campaign.id for campaign in found], self._context.clock.now()
        accepted, applied = await submissions.load(tx, ids), await campaigns.applied_versions(tx, ids)
        by_status = {each: dict.fromkeys(get_args(Status), 0) for each in ids}
        by_reason: dict[str, Counter[str]] = {each: Counter() for each in ids}
        complaints: Counter[str] = Counter()
        for count in await counts.of_campaigns(tx, ids):
            if count.status == "complained":
                complaints[count.scope] += count.total
            elif count.status in by_status[count.scope] and count.total:
                by_status[count.scope][count.status] += count.total
                if count.reason:
                    by_reason[count.scope][count.reason] += count.total
        for lane, sending in (await queue.sending_by_lane(tx)).items():
            if statuses := by_status.get(lane_of(lane).campaign_id):
                statuses["sending"] += sending
                statuses["queued"] -= sending
        expanded = await campaign_canceling.expanded_shares(tx, found)

        return [
            CampaignView(
                campaign_id=campaign.id,
                idempotency_key=accepted[campaign.id].idempotency_key,
                team=accepted[campaign.id].team,
                template=accepted[campaign.id].template,
                template_version=applied[campaign.id] or accepted[campaign.id].version,
                **asdict(outlines[campaign.id]),
                priority=Priority(accepted[campaign.id].priority).label,
                status="scheduled"
                if campaign.status == "running" and campaign.starts_at > now
                else campaign.status,
                pause_reason=campaign.pause_reason,
                auto_pause=campaign.auto_pause,
                rate=campaign.rate,
                created_at=to_datetime(created_at(campaign.id)),
                starts_at=to_datetime(campaign.starts_at),
                finished_at=to_datetime(campaign.finished_at) if campaign.finished_at else None,
                expanded=expanded[campaign.id],
                counts=by_status[campaign.id],
                reasons=dict(by_reason[campaign.id]),
                complaints=complaints[campaign.id],
            )
            for campaign in found
        ]


def _outline(targeting: Targeting, most_ids: float) -> _Outline:
    audience = targeting.audience
    excluded = len(audience.exclude.user_ids) if audience.exclude else 0
    if audience.exclude and excluded > most_ids:
        audience = replace(audience, exclude=replace(audience.exclude, user_ids=[]))
    return _Outline(audience, excluded, targeting.channels, targeting.pinned)
