"""Decides whether an address is blocked, whatever the order in which reports about it arrive."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from tidings.model.features.suppression import ALL_SENDERS, BlockReason

AddressEventKind = BlockReason | Literal["started", "removed"]


class BlockState(Struct, frozen=True):
    """What the suppression list knows about one address."""

    reason: BlockReason | None = None
    blocked_at: int = 0
    removed_at: int = 0
    stops: dict[str, int] = {}
    """When each sender last got a STOP, for the STOPs that are still in force."""
    starts: dict[str, int] = {}
    """When each sender last got a START."""


def after(
    state: BlockState, kind: AddressEventKind, at: int | None, now: int, sender: str = ALL_SENDERS
) -> BlockState:
    """Returns the state after an address event.

    `at` None means now, and after all that is on record. At the same instant, STOP beats START.
    """
    if at is None:
        on_record = (state.blocked_at, state.removed_at, *state.stops.values(), *state.starts.values())
        at = max(now, max(on_record) + 1)
    if at <= state.removed_at:
        return state
    if kind == "removed":
        return BlockState(removed_at=at)
    if kind == "started":
        stops = {each: then for each, then in state.stops.items() if then >= at or not _same(each, sender)}
        return _with_stops(replace(state, starts=_noting(state.starts, sender, at)), stops)
    if kind == "stopped":
        if any(at < then and _same(each, sender) for each, then in state.starts.items()):
            return state
        return _with_stops(state, _noting(state.stops, sender, at))
    # Any other reason takes the place of a STOP, so that a START cannot lift it.
    return replace(state, reason=kind, blocked_at=at) if state.reason in (None, "stopped") else state


def _same(sender: str, other: str) -> bool:
    return sender == other or ALL_SENDERS in (sender, other)


def _noting(times: dict[str, int], sender: str, at: int) -> dict[str, int]:
    return times | {sender: max(at, times.get(sender, 0))}


def _with_stops(state: BlockState, stops: dict[str, int]) -> BlockState:
    if state.reason not in (None, "stopped"):
        return replace(state, stops=stops)
    blocked_at = max(stops.values(), default=state.blocked_at)
    return replace(state, reason="stopped" if stops else None, blocked_at=blocked_at, stops=stops)
