"""What would happen to planned deliveries, asked of the same gate and limits as sending asks."""

from collections.abc import Sequence

from tidings.engine.context import Context
from tidings.engine.dispatch.allowances import Allowances
from tidings.engine.dispatch.caps import Caps
from tidings.engine.drafting import Draft, Drafter, contents_of
from tidings.engine.orders import Order
from tidings.engine.presenting import Outlook, status_of, time_of
from tidings.engine.roster import Roster, tokens_in
from tidings.engine.standings import standings_of
from tidings.engine.steps import plan_steps
from tidings.model.category import Priority
from tidings.model.clock import NEVER
from tidings.model.delivery import Delivery, lane_of
from tidings.model.user import User
from tidings.model.views import PlannedDelivery, Preview
from tidings.policy.digests import closes_at
from tidings.policy.gate import decide
from tidings.policy.steps import due_at, earlier_than
from tidings.store import digests, submissions
from tidings.store.database import Transaction


async def preview(tx: Transaction, context: Context, order: Order) -> Preview:
    now = context.clock.now()
    tokens = tokens_in([order.patch] if order.patch else [])
    roster = await Roster.read(tx, context, [order.user_id] if order.user_id else [], tokens)
    templates = await context.catalog.current(tx, {order.request.template})
    draft = Drafter(context, roster, templates, now).draft(order)
    contents = [content[:2] for content in contents_of(context, [draft], now)]
    if contents and await submissions.recent_content(tx, contents, now):
        draft.suppress("duplicate", now)
    await _foresee_in_turn(tx, context, draft, now)

    outlook = await Outlook.load(tx, context)
    submission, profile = draft.submission, draft.user.profile if draft.user else None
    planned = []
    for delivery in draft.deliveries:
        lane, content = lane_of(delivery.lane), None
        if delivery.is_open:
            content = context.renderer.sample(delivery, lane, draft.source, profile)
        planned.append(
            PlannedDelivery(
                channel=lane.channel.name,
                address=delivery.address and lane.channel.display(delivery.address),
                status=status_of(delivery),
                reason=outlook.reason(delivery),
                send_at=time_of(delivery) if delivery.is_open else None,
                provider=outlook.provider(lane) if delivery.is_open else None,
                content=None if submission.sensitive else content,
                segments=lane.channel.segments(content) if content else None,
            )
        )
    priority = Priority(submission.priority).label
    return Preview(order.user_id, submission.template, submission.category, priority, planned)


async def _foresee_in_turn(tx: Transaction, context: Context, draft: Draft, now: int) -> None:
    """Each step as if those before it neither failed nor met its condition."""
    template, deliveries, subject = draft.source.template.template, draft.deliveries, draft.digest_subject
    start = min((each.due_at for each in deliveries if each.is_open), default=now)
    if template.digest and subject:
        home = (await digests.collecting(tx, [subject])).get(subject)
        start = (
            (home.closes_at or now) if home else closes_at(template.digest, context.zone_of(draft.user), now)
        )
        for delivery in deliveries:
            if delivery.is_open:
                delivery.wait("digest", start, now)
        plan_steps(template.steps, deliveries, now)
    for position in sorted({each.step or 0 for each in deliveries}):
        turn = [each for each in deliveries if (each.step or 0) == position and each.is_open]
        for delivery in turn:
            if delivery.reason == "step":
                delivery.due_at = due_at(template.steps, position, earlier_than(delivery, deliveries), start)
        timed = [(each, draft.user) for each in turn if each.due_at != NEVER]
        await foresee(tx, context, timed, now, direct=bool(draft.order.to))


async def foresee(
    tx: Transaction,
    context: Context,
    planned: Sequence[tuple[Delivery, User | None]],
    now: int,
    *,
    direct: bool,
) -> None:
    """Holds or ends each open delivery as a claim at its due time would."""
    config = context.config
    planned = [(delivery, user) for delivery, user in planned if delivery.is_open]
    deliveries = [delivery for delivery, _ in planned]
    standings, caps = await standings_of(tx, context, deliveries), await Caps.read(tx, context, deliveries)
    by_channel: dict[str, list[Delivery]] = {}
    for delivery in deliveries:
        by_channel.setdefault(lane_of(delivery.lane).channel.name, []).append(delivery)
    allowances = {name: await Allowances.load(tx, config, name, each) for name, each in by_channel.items()}

    for delivery, user in planned:
        lane = lane_of(delivery.lane)
        rules, standing = config.rules_of(lane.category), standings[delivery.id]
        allowance = allowances[lane.channel.name]
        for _ in range(3):  # Quiet hours, then the limit, then quiet hours again: a hold can end in another.
            at = max(now, delivery.due_at)
            stop = decide(delivery, lane, rules, user, standing, direct, config.default_timezone, at)
            if stop is None and caps:
                stop = caps.stop(delivery, at)
            if stop is None and allowance:
                stop = allowance.admit(delivery, lane, at)
            if stop is None:
                break
            if stop.action != "hold":
                delivery.end("suppressed", stop.reason, now)
                break
            delivery.wait(stop.reason, stop.until, now)
