"""What follows a failed attempt."""

from typing import Annotated

from msgspec import Meta, Struct

from tidings.model.codec import FrozenInput
from tidings.model.message import Failure, Fault
from tidings.model.units import Duration

MOST_UNKNOWN_OUTCOMES = 3

_PERMANENT = {
    Fault.BAD_ADDRESS: "bad_address",
    Fault.DEAD_ADDRESS: "bad_address",
    Fault.STOPPED: "bad_address",
    Fault.REJECTED: "rejected",
}
# An excused delivery really waits for its provider, so it must be back in line soon after that recovers.
_EXCUSED_CAP_MS = 60_000


class RetryPolicy(FrozenInput, frozen=True):
    max_attempts: Annotated[int, Meta(ge=1, le=1000)] = 15
    base: Duration = Duration("1s")
    cap: Duration = Duration("1h")
    give_up_after: Duration = Duration("72h")


class Retry(Struct, frozen=True):
    wait_ms: int


class GiveUp(Struct, frozen=True):
    reason: str


class Tries(Struct, frozen=True):
    """A delivery's record, including the failure at hand."""

    attempts: int
    failures: int
    """Also those that cost no attempt."""
    unknown_outcomes: int
    elapsed_ms: int


def is_permanent(failure: Failure) -> bool:
    return failure.fault in _PERMANENT


def after_failure(
    failure: Failure, policy: RetryPolicy, tries: Tries, *, excused: bool, drops_repeats: bool, jitter: float
) -> Retry | GiveUp:
    """`excused` means that the provider is to blame and no attempt was spent. `jitter` is from [0, 1)."""
    if is_permanent(failure):
        return GiveUp(_PERMANENT[failure.fault])
    if tries.unknown_outcomes >= MOST_UNKNOWN_OUTCOMES and not drops_repeats:
        return GiveUp("unknown_outcome")
    if excused and tries.elapsed_ms >= policy.give_up_after.ms:
        return GiveUp("no_provider")
    if tries.attempts >= policy.max_attempts:
        return GiveUp("exhausted")
    if excused:
        ceiling = min(policy.cap.ms, _EXCUSED_CAP_MS, policy.base.ms << (tries.failures - 1))
    else:
        ceiling = min(policy.cap.ms, policy.base.ms << (tries.attempts - 1))
    # Coming back sooner than the provider asked only earns another refusal.
    asked = min(failure.retry_after_ms, policy.give_up_after.ms)
    return Retry(max(int(ceiling * jitter), asked, 1))
