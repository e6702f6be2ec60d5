"""The one policy for failures. What waits, what fails over and what ends follows from a failure's scope.

    scope        next provider     spends an attempt       counts against the provider
    recipient    no                yes                     no
    message      no                yes                     no
    destination  unless throttled  unless throttled        no
    sender       yes               yes                     no
    account      yes               no                      at once
    service      yes               no                      after several calls
    unclear      yes               until the breaker opens after several recipients

`health.py` keeps the evidence for the last column.
"""

from collections.abc import Sequence

from msgspec import Struct

from tidings.model.message import Failure, FailureScope, Fault, scope_of
from tidings.policy.retry import RetryPolicy, backoff_ms

MOST_UNKNOWN_OUTCOMES = 3
LONGEST_THROTTLE_MS = 3_600_000
DEFAULT_THROTTLE_MS = 1000

PROVIDERS_FAULT = frozenset({FailureScope.ACCOUNT, FailureScope.SERVICE})

_REFUSALS = {
    Fault.BAD_ADDRESS: "bad_address",
    Fault.DEAD_ADDRESS: "bad_address",
    Fault.STOPPED: "bad_address",
    Fault.REJECTED: "rejected",
}


class Tries(Struct, frozen=True, kw_only=True):
    """A delivery's record, including the failure at hand."""

    attempts: int
    failed_at: Sequence[str]
    """The provider of each failure, in order. Those that spent no attempt count too."""
    unknown_outcomes: int
    elapsed_ms: int
    critical: bool


class Retry(Struct, frozen=True):
    wait_ms: int
    provider: str
    """The one to try first. Empty means the usual order."""


class GiveUp(Struct, frozen=True):
    reason: str


def is_refusal(failure: Failure) -> bool:
    """Asking the same provider again would not help."""
    return failure.fault in _REFUSALS


def is_excused(failure: Failure) -> bool:
    """Whether its scope alone clears the delivery, which then spends no attempt."""
    scope = scope_of(failure)
    return scope in PROVIDERS_FAULT or (
        scope is FailureScope.DESTINATION and failure.fault is Fault.THROTTLED
    )


def throttle_ms(failure: Failure) -> int:
    return min(failure.retry_after_ms or DEFAULT_THROTTLE_MS, LONGEST_THROTTLE_MS)


def cooldown_ms(failure: Failure) -> int:
    """For how long the provider must get no call for this address. 0 if it may."""
    scope = scope_of(failure)
    if failure.fault is not Fault.THROTTLED or scope in PROVIDERS_FAULT:
        return 0
    return throttle_ms(failure) if failure.retry_after_ms or scope is FailureScope.DESTINATION else 0


def after_failure(
    failure: Failure,
    policy: RetryPolicy,
    tries: Tries,
    providers: Sequence[str],
    *,
    excused: bool,
    drops_repeats: bool,
    jitter: float,
) -> Retry | GiveUp:
    """`providers` are those that may take it, in order. `excused` means that it spent no attempt.

    `jitter` is from [0, 1).
    """
    tried, refused = tries.failed_at[-1], is_refusal(failure) and not excused
    if tries.unknown_outcomes >= MOST_UNKNOWN_OUTCOMES and not drops_repeats and not refused:
        return GiveUp("unknown_outcome")
    if excused and tries.elapsed_ms >= policy.give_up_after.ms:
        return GiveUp("no_provider")

    others = _alternatives(failure, tries, providers)
    untried = [name for name in others if name not in tries.failed_at]
    # Only after its first failure here: if the next provider is down, the delivery comes straight back.
    if untried and tries.failed_at.count(tried) == 1:
        return Retry(0, untried[0])
    if refused:
        return GiveUp(_REFUSALS[failure.fault])
    if tries.attempts >= policy.max_attempts and not excused:
        return GiveUp("exhausted")

    wait = backoff_ms(
        policy,
        len(tries.failed_at) if excused else tries.attempts,
        excused=excused,
        critical=tries.critical,
        jitter=jitter,
    )
    if others:
        return Retry(wait, others[0])
    # Coming back sooner than the provider asked only earns another refusal.
    wait = max(wait, min(failure.retry_after_ms, policy.give_up_after.ms))
    # Critical work that names no provider is taken for new, and may pass an open breaker.
    stays = tries.critical or (len(providers) > 1 and _may_have_it(failure, tries))
    return Retry(wait, tried if stays else "")


def _may_have_it(failure: Failure, tries: Tries) -> bool:
    """The provider may have the message already, and only it can drop a repeat."""
    return bool(tries.unknown_outcomes) and failure.fault in (Fault.UNKNOWN, Fault.THROTTLED)


def _alternatives(failure: Failure, tries: Tries, providers: Sequence[str]) -> list[str]:
    """The other providers, beginning with the next, if one of them could do better."""
    scope, tried = scope_of(failure), tries.failed_at[-1]
    if (
        scope in (FailureScope.RECIPIENT, FailureScope.MESSAGE)
        or failure.fault in (Fault.DEAD_ADDRESS, Fault.STOPPED)
        or (scope is FailureScope.DESTINATION and failure.fault is Fault.THROTTLED)
        or _may_have_it(failure, tries)
        or tried not in providers
    ):
        return []
    position = providers.index(tried)
    return [*providers[position + 1 :], *providers[:position]]
