"""Shows on an event that its digest was not sent.

An event ends `digested` when its digest is sealed, so what became of the digest is looked up on reading.
"""

from collections.abc import Sequence

from tidings.engine.digests.sealing import DIGESTED
from tidings.model.delivery import Delivery, lane_of
from tidings.model.features.notifications import DeliveryView
from tidings.model.ids import notification_of, replayed_id
from tidings.store import lookup
from tidings.store.database import Transaction

_UNSENT = ("failed", "suppressed")


async def show_failed_digests(tx: Transaction, views: Sequence[DeliveryView]) -> None:
    """Gives the reason `digest_failed` to events whose digest was not sent."""
    events = [(view, view.digest_id) for view in views if view.digest_id and view.reason == DIGESTED]
    if not events:
        return
    deliveries = await lookup.of_notifications(tx, {digest_id for _, digest_id in events})
    replayed = {replayed_id(each.id) for each in deliveries}
    by_digest: dict[str, list[Delivery]] = {}
    for delivery in deliveries:
        if delivery.id not in replayed:
            by_digest.setdefault(notification_of(delivery.id), []).append(delivery)
    for view, digest_id in events:
        if unsent := _unsent(by_digest.get(digest_id, []), view.channel):
            view.reason, view.last_error = "digest_failed", f"Its digest ended as {unsent.reason}."


def _unsent(deliveries: Sequence[Delivery], channel: str) -> Delivery | None:
    """Returns the delivery that shows that the digest failed on this channel, or went out on none."""
    own = [each for each in deliveries if lane_of(each.lane).channel.name == channel]
    if not all(each.state in _UNSENT for each in own):
        return None
    if failed := [each for each in own if each.state == "failed"]:
        return failed[0]
    return own[0] if own and all(each.state in _UNSENT for each in deliveries) else None
