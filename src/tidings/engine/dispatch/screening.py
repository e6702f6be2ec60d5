"""Takes the next deliveries of one lane through the gate. Those that pass become jobs."""

from collections.abc import Mapping, Sequence

from tidings.engine.context import Context
from tidings.engine.dispatch.allowances import Allowances
from tidings.engine.dispatch.caps import Caps
from tidings.engine.dispatch.conditions import Conditions
from tidings.engine.dispatch.jobs import Job
from tidings.engine.dispatch.sources import Sources
from tidings.engine.dispatch.steering import steer
from tidings.engine.rendering import Source
from tidings.engine.standings import complete, unstopped_providers
from tidings.model.codec import decoder, to_text
from tidings.model.delivery import Delivery, Event, Lane
from tidings.model.errors import TidingsError
from tidings.model.ids import notification_of
from tidings.model.user import Profile, User
from tidings.policy.gate import decide
from tidings.store import lookup
from tidings.store.database import Transaction
from tidings.store.queue import Candidate

_read_profile = decoder(Profile).decode


async def screen(
    tx: Transaction,
    context: Context,
    sources: Sources,
    known: Mapping[str, Source],
    lane: Lane,
    candidates: Sequence[Candidate],
    claim: int,
    provider: str,
    now: int,
) -> list[Job]:
    config, channel = context.config, lane.channel
    rules, default_timezone = config.rules_of(lane.category), config.default_timezone
    deliveries = [candidate.delivery for candidate in candidates]
    allowances = await Allowances.load(tx, config, channel.name, deliveries)
    standings = [candidate.standing for candidate in candidates]
    if channel.uses_phone_numbers or (rules.required and any(each.stopped_senders for each in standings)):
        standings = await complete(tx, context, deliveries, standings)
    watched = [delivery for delivery in deliveries if delivery.step is not None]
    conditions = await Conditions.lock(tx, context, watched, now) if watched else None
    # After the locks on deliveries and digests, as when a count is given back.
    caps = await Caps.lock(tx, context, lane, deliveries)
    jobs: list[Job] = []
    strays: list[tuple[Delivery, User, str]] = []
    loaded = await sources.load(tx, lane, deliveries, known)
    for candidate, source, standing in zip(candidates, loaded, standings, strict=True):
        delivery, user = candidate.delivery, candidate.user
        if isinstance(source, TidingsError):
            delivery.record(Event(now, "template_error", None, source.detail))
            delivery.end("failed", "template_error", now)
            continue
        direct = source.options.direct
        if source.expires_at:
            delivery.expires_at = source.expires_at
        stop = conditions.stop(delivery, source) if conditions else None
        stop = stop or decide(delivery, lane, rules, user, standing, direct, default_timezone, now)
        if stop is None and standing.stopped_senders:
            usable = unstopped_providers(context, lane, standing)
            if provider not in usable:
                steer(context, delivery, lane, usable, now)
                continue
        if stop is None and caps:
            stop = caps.turn_away(delivery, lane, now)
        if stop is None and allowances:
            stop = allowances.admit(delivery, lane, now)
        if stop:
            if stop.action == "hold":
                delivery.hold(stop.reason, stop.until, now)
            elif stop.action == "readdress" and user:
                strays.append((delivery, user, stop.reason))
            else:
                delivery.end("suppressed", stop.reason, now)
            continue

        if caps:
            caps.count(delivery, now)
        profile, device = (
            user.profile if user else None,
            source.options.device if channel.uses_devices else None,
        )
        if user and not direct and channel.uses_devices:
            for device in user.devices:
                if device.token == delivery.address:
                    break
        if delivery.first_tried_at is None:
            delivery.first_tried_at, delivery.profile = now, to_text(profile) if profile else None
        elif delivery.profile:
            profile = _read_profile(delivery.profile)
        delivery.state, delivery.claim, delivery.provider = "sending", claim, provider
        jobs.append(Job(delivery, lane, source, profile, device, claim))

    if conditions:
        await conditions.seal(tx, jobs, now)
    if allowances:
        await allowances.save(tx)
    if caps:
        await caps.save(tx)
    if strays:
        await _readdress(tx, context, lane, strays, now)
    if stopped := [c.delivery for c in candidates if c.is_queued and c.delivery.state != "sending"]:
        await context.ledger.update(tx, stopped)
    return jobs


async def _readdress(
    tx: Transaction, context: Context, lane: Lane, strays: list[tuple[Delivery, User, str]], now: int
) -> None:
    """Each goes to an address of its user that no other delivery of its notification has."""
    siblings = await lookup.of_notifications(tx, {notification_of(delivery.id) for delivery, _, _ in strays})
    taken = {(notification_of(sibling.id), sibling.address_key) for sibling in siblings}
    for delivery, user, reason in strays:
        for destination in lane.channel.destinations(user):
            key = context.hasher.address_key(lane.channel, destination.address)
            # A campaign's other routes have cursors of their own, which may not have passed this user yet.
            usable = destination.route == lane.route or (
                not lane.campaign_id and context.routing.serving(destination.route, lane.category)
            )
            if usable and (key == delivery.address_key or (notification_of(delivery.id), key) not in taken):
                taken.add((notification_of(delivery.id), key))
                delivery.address, delivery.address_key = destination.address, key
                delivery.lane = lane.key_with(route=destination.route)
                break
        else:
            delivery.end("suppressed", reason, now)
