"""Moves a delivery's status forward only, in whatever order workers and receipts report."""

from tidings.model.delivery import Delivery, State

_SENT, _UNDELIVERED, _DELIVERED, _BOUNCED = range(1, 5)


def advance(delivery: Delivery, state: State, reason: str | None, now: int) -> None:
    """Gives the delivery this status, unless it already has a later one.

    `state` is `sent`, `delivered`, or `failed` as a vendor reports it later: `bounced` or `rejected`.
    """
    if delivery.is_open:
        delivery.end(state, reason, now)
    elif _rank(state, reason) > _rank(delivery.state, delivery.reason):
        delivery.state, delivery.reason = state, reason


def _rank(state: State, reason: str | None) -> int:
    """Returns how late a status is. One that Tidings itself decided is 0, so any report overrules it."""
    if state == "failed":
        return {"bounced": _BOUNCED, "rejected": _UNDELIVERED}.get(reason or "", 0)
    return {"sent": _SENT, "delivered": _DELIVERED}.get(state, 0)
