"""One node's opinion of one provider: the breaker, and how far a 429 has slowed it."""

from tidings.model.message import Failure, FailureScope, Fault
from tidings.policy.retry import is_permanent

# One recipient must never stop a provider. Deliveries that have failed before prove little, since
# a few hopeless ones keep coming back.
FRESH_FAILURES_TO_OPEN = 5
ANY_FAILURES_TO_OPEN = 50

SUSPICIOUS_REFUSALS = 20
"""So many in a row point at our setup rather than at the recipients."""

FIRST_PROBE_MS = 1000
SLOWEST_PROBE_MS = 15_000
CRITICAL_PROBE_MS = 300_000
DEFAULT_THROTTLE_MS = 1000
LONGEST_THROTTLE_MS = 3_600_000


class Health:
    def __init__(self, concurrency: int) -> None:
        self._concurrency = concurrency
        self._window = float(concurrency)
        self._suspects: dict[str, bool] = {}
        """Who has failed since the last success, and whether on their first try."""
        self._probe_wait = 0
        self._probe_at = 0
        self._probe_is_out = False
        self._refusals = 0
        """Since the last success."""
        self.throttled_until = 0
        self.last_error: str | None = None

    @property
    def failing(self) -> bool:
        return self._probe_wait > 0

    @property
    def refusing(self) -> bool:
        return self._refusals >= SUSPICIOUS_REFUSALS

    def takes_work(self, now: int) -> bool:
        """If not, the next provider does."""
        return not self._probe_wait or now >= self._probe_at

    def takes_critical(self, now: int) -> bool:
        """A probe may hang until the timeout, so a login code is one only when nothing else comes."""
        return not self._probe_wait or now >= self._probe_at + CRITICAL_PROBE_MS

    def slots(self, now: int) -> int:
        """How many calls may be in flight."""
        if now < self.throttled_until:
            return 0
        return int(now >= self._probe_at) if self._probe_wait else int(self._window)

    def probing(self, now: int, timeout_ms: int) -> None:
        self._probe_at, self._probe_is_out = now + timeout_ms + self._probe_wait, True

    def untried(self, now: int) -> None:
        """What was claimed taught nothing about the provider, so a probe is still due."""
        self._probe_at, self._probe_is_out = now, False

    def succeeded(self) -> None:
        if self._suspects or self._probe_wait:
            self._close()
        self._refusals = 0
        if self._window < self._concurrency:
            self._window = min(self._concurrency, self._window + 0.1)

    def failed(self, failure: Failure, recipient: str, *, first_try: bool, now: int) -> bool:
        """True if the provider is to blame, so that the delivery spends no attempt."""
        # Where users give the URLs, a wrong key of ours fails each destination alone.
        if is_permanent(failure) or (
            failure.scope in (FailureScope.RECIPIENT, FailureScope.DESTINATION)
            and failure.fault is Fault.SETUP
        ):
            self._refusals += 1
            if self.refusing:
                self.last_error = f"Refused {self._refusals} messages in a row. The last: {failure.detail}"
        if failure.scope in (FailureScope.RECIPIENT, FailureScope.DESTINATION):
            self.untried(now)
            return False
        if is_permanent(failure):
            self._close()  # A considered refusal shows that the provider is up.
            return False
        self.last_error = failure.detail
        if failure.fault is Fault.THROTTLED:
            self._slow_down(failure.retry_after_ms or DEFAULT_THROTTLE_MS, now)
            return True
        if self._probe_wait:
            if self._probe_is_out:  # Calls from before it opened do not lengthen the wait.
                self._probe_wait = min(self._probe_wait * 2, SLOWEST_PROBE_MS)
        else:
            self._suspects[recipient] = first_try or self._suspects.get(recipient, False)
            fresh = sum(self._suspects.values())
            if fresh < FRESH_FAILURES_TO_OPEN and len(self._suspects) < ANY_FAILURES_TO_OPEN:
                return False
            self._probe_wait = FIRST_PROBE_MS
        self._probe_at, self._probe_is_out = max(now + self._probe_wait, self.throttled_until), False
        return True

    def _close(self) -> None:
        self._suspects, self._probe_wait, self._probe_is_out = {}, 0, False

    def _slow_down(self, wait_ms: int, now: int) -> None:
        if now >= self.throttled_until:  # The calls that were in flight together count as one signal.
            self._window = max(1.0, self._window / 2)
        self.throttled_until = max(self.throttled_until, now + min(wait_ms, LONGEST_THROTTLE_MS))
        # If it was failing, the next provider keeps the work until this one can be probed.
        self._probe_at, self._probe_is_out = self.throttled_until, False
