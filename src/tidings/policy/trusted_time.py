"""The time up to which pruning may go. It follows the clock, but waits out a sudden jump ahead.

A node cannot tell a wrong clock from having been off for weeks, so it waits in both cases.
"""

from msgspec import Struct

_LONGEST_STEP_MS = 5 * 60_000
_WAIT_MS = 3_600_000


class TrustedTime(Struct, frozen=True):
    at: int
    jumped_to: int | None = None
    """What the clock read when it was first seen far ahead of `at`."""


def advanced(trusted: TrustedTime, now: int) -> TrustedTime:
    """Returns the trusted time as of `now`.

    Workers record the result once a minute, so a clock that runs normally never seems to jump.
    """
    at, jumped_to = trusted.at, trusted.jumped_to
    if jumped_to is not None and now >= jumped_to + _WAIT_MS:
        if now <= jumped_to + _WAIT_MS + _LONGEST_STEP_MS:
            return TrustedTime(now)
        return TrustedTime(jumped_to, now)  # That jump has lasted, but here is another.
    if now <= at + _LONGEST_STEP_MS:
        return TrustedTime(now)
    return TrustedTime(at, now if jumped_to is None else min(jumped_to, now))
