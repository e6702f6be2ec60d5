"""From an order to the notification that would be stored. Nothing is written here, so previews use it too."""

from collections.abc import Sequence

from msgspec import Struct

from tidings.engine.context import Context
from tidings.engine.orders import Order
from tidings.engine.planning import Planner, channels_for, lifetime_ms, priority_for, unknown_template
from tidings.engine.rendering import Source
from tidings.engine.roster import Roster
from tidings.engine.steps import plan_steps
from tidings.model.category import Priority
from tidings.model.channels import Channel, channel_named
from tidings.model.clock import NEVER, to_instant
from tidings.model.codec import to_canonical_json
from tidings.model.delivery import Delivery, lane_of
from tidings.model.errors import InvalidError
from tidings.model.submission import NO_OPTIONS, Options, Submission, options_text
from tidings.model.user import User
from tidings.policy.local_time import at_wall_time
from tidings.store.digests import Subject
from tidings.templates import CompiledTemplate


class Draft(Struct, gc=False):
    order: Order
    user: User | None
    source: Source
    submission: Submission
    deliveries: list[Delivery]
    digest_subject: Subject | None = None
    """Set for an event that goes into a digest."""

    def suppress(self, reason: str, now: int) -> None:
        for delivery in self.deliveries:
            if delivery.is_open:
                delivery.end("suppressed", reason, now)


class Drafter:
    """For the orders of one transaction."""

    def __init__(
        self, context: Context, roster: Roster, templates: dict[str, tuple[int, CompiledTemplate]], now: int
    ) -> None:
        self._context = context
        self._roster = roster
        self._templates = templates
        self._now = now
        self._planners: dict[tuple[str, Priority], Planner] = {}
        self._default_channels: dict[str, list[Channel]] = {}

    def draft(self, order: Order) -> Draft:
        """Raises TidingsError if the order must be refused."""
        context, request, now = self._context, order.request, self._now
        if request.template not in self._templates:
            raise unknown_template(request.template)
        version, template = self._templates[request.template]
        category = template.template.category
        if request.category not in (None, category):
            raise InvalidError("category", f"the template's category is {category!r}. Leave this field out.")
        order.caller.require_category(category)
        user = self._user(order)
        channels = self._channels(order, template)
        priority = priority_for(context, category, request.priority)
        planner = self._planner(category, priority)

        due, wall_time = now, None
        if request.send_at is not None:
            wall_time = None if request.send_at.tzinfo else request.send_at
            due = at_wall_time(wall_time, context.zone_of(user)) if wall_time else to_instant(request.send_at)
        lifetime = lifetime_ms(context, template, request.expires_in)
        expires_at, due = None if lifetime is None else due + lifetime, max(due, now)

        options = NO_OPTIONS
        if order.to or order.locale or wall_time or request.attachments:
            device = next((each.device for each in (order.to or {}).values() if each.device), None)
            options = Options(bool(order.to), device, order.locale, bool(request.attachments), wall_time)
        source = Source.of_one(template, order.data, options)

        notification_id = context.ids.next(now)
        deliveries: list[Delivery] = []
        for channel in channels:
            destinations = (
                [order.to[channel.name]] if order.to else channel.destinations(user) if user else []
            )
            planned = planner.plan(notification_id, user, channel, destinations, due, expires_at, now)
            if planned[0].address:  # The caller learns of a missing variable now, not from a failed delivery.
                profile = user.profile if user else None
                context.renderer.message(planned[0], lane_of(planned[0].lane), source, profile, None)
            deliveries += planned
        if request.replace_key:
            for delivery in deliveries:
                delivery.replace_key = request.replace_key

        submission = Submission(
            notification_id,
            "notification",
            order.caller.team,
            order.key,
            order.fingerprint,
            due + context.config.idempotency_ttl.ms,
            request.template,
            version,
            category,
            priority,
            request.replace_key,
            order.data_text,
            options_text(options),
            int(context.config.rules_of(category).sensitive),
        )
        draft = Draft(order, user, source, submission, deliveries)
        if template.template.digest and priority != Priority.CRITICAL:
            self._hold_for_digest(draft, channels, due)
        elif template.template.steps:
            plan_steps(template.template.steps, deliveries, now)
        if not order.to and request.channels is None and len(channels) < len(template.template.content):
            left_out = template.template.content.keys() - {channel.name for channel in channels}
            for name in sorted(left_out):
                deliveries.append(
                    planner.suppressed(notification_id, user, channel_named(name), "no_provider", now)
                )
        return draft

    def _hold_for_digest(self, draft: Draft, channels: list[Channel], due: int) -> None:
        order, user = draft.order, draft.user
        if due > self._now:
            raise InvalidError("send_at", "the template's digest says when this is sent. Leave this out.")
        if order.request.attachments:
            raise InvalidError("attachments", "a digest takes none. Put a link to the file in data.")
        key = draft.source.template.render_digest_key(order.data, user.profile if user else None)
        # Events that were asked to go different ways cannot share a message.
        shared = order.request.template, key, sorted(each.name for each in channels), order.to, order.locale
        draft.digest_subject = (
            user.number if user else 0,
            self._context.hasher.digest(to_canonical_json(shared)),
        )
        for delivery in draft.deliveries:
            if delivery.is_open:
                delivery.wait("digest", NEVER, self._now)

    def _user(self, order: Order) -> User | None:
        if order.patch:
            return self._roster.patched(order.patch, self._now)
        if order.user_id is None:
            return None
        if order.user_id not in self._roster.users:
            detail = f'there is no user {order.user_id!r}. Create them first, or pass them as "user".'
            raise InvalidError("user_id", detail, code="unknown_user")
        return self._roster.users[order.user_id]

    def _channels(self, order: Order, template: CompiledTemplate) -> list[Channel]:
        request = order.request
        if order.to:
            if missing := [name for name in request.channels or () if name not in order.to]:
                raise InvalidError(
                    "channels", f'"to" has no address for {missing[0]}.', code="unknown_channel"
                )
            named = list(order.to) if request.channels is None else request.channels
            channels = channels_for(self._context, template, named, "to")
        elif request.channels is not None:
            channels = channels_for(self._context, template, request.channels)
        else:
            if request.template not in self._default_channels:
                self._default_channels[request.template] = channels_for(self._context, template, None)
            channels = self._default_channels[request.template]
        if request.attachments and not any(channel.takes_attachments for channel in channels):
            raise InvalidError("attachments", "only email takes attachments, and this sends no email.")
        return channels

    def _planner(self, category: str, priority: Priority) -> Planner:
        if (category, priority) not in self._planners:
            self._planners[category, priority] = Planner(self._context, category, priority)
        return self._planners[category, priority]


def contents_of(context: Context, drafts: Sequence[Draft], now: int) -> list[tuple[int, int, str, int]]:
    """For each draft that is deduplicated: who gets it, a digest of what, its id, and the window's end."""
    contents = []
    for draft in drafts:
        window, order = draft.source.template.template.dedupe_window, draft.order
        if window and draft.submission.priority != Priority.CRITICAL:
            digest = context.hasher.digest(to_canonical_json((order.request.template, order.data, order.to)))
            contents.append(
                (draft.user.number if draft.user else 0, digest, draft.submission.id, now + window.ms)
            )
    return contents
