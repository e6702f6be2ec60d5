"""All that is held on one user or address, read in chunks so that a long history holds nothing up."""

from collections.abc import Sequence
from typing import Any

from tidings.engine.context import Context
from tidings.engine.erasure import require_no_holder
from tidings.engine.inbox.keeping import export_items
from tidings.engine.preferences import Preferences
from tidings.engine.presenting import notification_views
from tidings.engine.roster import Roster
from tidings.engine.traces import address_keys, address_periods
from tidings.model.clock import to_datetime
from tidings.model.codec import to_plain
from tidings.model.ids import AFTER_ALL, notification_of
from tidings.policy import ownership
from tidings.policy.ownership import AddressPeriod
from tidings.store import blocks, exports, former_addresses, topics
from tidings.store.database import Transaction

_CHUNK = 100


async def export_user(context: Context, user_id: str) -> dict[str, Any]:
    db = context.db
    user = (await db.read(Roster.read, context, [user_id])).existing(user_id)
    keys = address_keys(context, user)
    held = {
        "exported_at": to_datetime(context.clock.now()),
        "user": user.profile,
        "devices": user.devices,
        "preferences": await Preferences(context).get(user_id),
        "topics": await db.read(topics.of_user, user.number),
        "blocks": await db.read(_blocks, keys),
        "inbox": await db.read(export_items, user.number),
    }
    own = await db.read(address_periods, context, user, ownership.to_export)
    return {**to_plain(held), "notifications": await _all_notifications(context, user.number, own)}


async def export_address(context: Context, keys: list[int]) -> dict[str, Any]:
    """Without the notifications of users, and what was sent while a user had this address."""
    db = context.db
    await db.read(require_no_holder, keys)
    held = {"exported_at": to_datetime(context.clock.now()), "blocks": await db.read(_blocks, keys)}
    free = ownership.free_of(period for _, period in await db.read(former_addresses.periods, keys))
    notifications = await _all_notifications(context, None, [(key, *each) for key in keys for each in free])
    return {**to_plain(held), "notifications": notifications}


async def _blocks(tx: Transaction, keys: list[int]) -> list[dict[str, Any]]:
    return [
        {
            "channel": b.channel,
            "address": b.address,
            "reason": b.reason,
            "senders": b.senders,
            "blocked_at": to_datetime(b.blocked_at),
        }
        for b in await blocks.by_key(tx, keys)
    ]


async def _all_notifications(
    context: Context, user_number: int | None, periods: Sequence[AddressPeriod]
) -> list[dict[str, Any]]:
    """Oldest first: the user's, and those without a user that went to each address in its period."""
    db = context.db
    # The queue first: a delivery that finishes meanwhile is then found in the history.
    found = {*await db.read(exports.open_ids, user_number, periods)}
    searches = [("address_key", *each) for each in periods]
    if user_number is not None:
        searches.append(("user_number", user_number, "", AFTER_ALL))
    for column, value, since, before in searches:
        while ids := await db.read(exports.finished_ids, column, value, since, before, 10 * _CHUNK):
            found.update(ids)
            before = ids[-1]
    ordered = sorted({*map(notification_of, found)})
    exported = []
    for start in range(0, len(ordered), _CHUNK):
        exported += await db.read(_notifications, context, ordered[start : start + _CHUNK])
    return exported


async def _notifications(tx: Transaction, context: Context, ids: Sequence[str]) -> list[dict[str, Any]]:
    views = await notification_views(tx, context, ids)
    shown = [view for view in views if not context.config.rules_of(view.category).sensitive]
    files = await exports.attachments(tx, [view.notification_id for view in shown if view.data is not None])
    captured = await exports.captures(tx, [each.id for view in shown for each in view.deliveries])
    exported = []
    for view in views:
        entry = to_plain(view)
        entry["attachments"] = files.get(view.notification_id, [])
        entry["captured"] = [captured[each.id] for each in view.deliveries if each.id in captured]
        exported.append(entry)
    return exported
