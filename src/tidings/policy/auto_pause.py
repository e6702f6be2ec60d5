"""When a campaign does so badly on a channel that it should stop and ask."""

from typing import Annotated

from msgspec import Meta, Struct

from tidings.model.codec import FrozenInput
from tidings.model.units import TextValue

_STRETCH = 10
"""Failures are judged afresh after this many times `from_recipients`, so a good start hides no bad end."""


class Percentage(TextValue):
    pattern = r"(100|[0-9]{1,2}(?:\.[0-9]{1,3})?) ?(%)"
    expected = 'a percentage from "0%" to "100%", such as "0.3%"'

    def _read(self, amount: str, _: str, /) -> None:
        self.share = float(amount) / 100


class AutoPause(FrozenInput, frozen=True):
    enabled: bool = True
    from_recipients: Annotated[int, Meta(ge=1)] = 1000
    failures: Percentage = Percentage("10%")
    bounces: Percentage = Percentage("5%")
    """Amazon SES puts an account under review here."""
    complaints: Percentage = Percentage("0.3%")
    """Gmail's and Yahoo's limit for bulk senders."""
    dead_tokens: Percentage = Percentage("90%")
    """Campaigns start with the oldest users, most of whose tokens may be dead. Nearly all means bad setup."""


class Outcomes(Struct, omit_defaults=True):
    """A campaign's deliveries on one channel."""

    accepted: int = 0
    tried: int = 0
    """Sent or failed."""
    failed: int = 0
    """Through no fault of the address."""
    bad_address: int = 0
    bounced: int = 0
    complained: int = 0

    def count(self, status: str, reason: str, number: int) -> None:
        if reason == "no_provider":
            return  # These can be replayed, and a platform without a provider must not stop the others.
        if status in ("sent", "delivered", "failed"):
            self.tried += number
        if status == "accepted":
            self.accepted += number
        elif status == "complained":
            self.complained += number
        elif status == "failed" and reason == "bad_address":
            self.bad_address += number
        elif status == "failed" and reason == "bounced":
            self.bounced += number
        elif status == "failed":
            self.failed += number


class Marks(Struct, omit_defaults=True):
    """Earlier outcomes of one channel, which are no longer held against it."""

    resumed: Outcomes | None = None
    """When it was last resumed after pausing itself."""
    stretch: Outcomes | None = None
    """When the present stretch began."""


def reason_to_pause(policy: AutoPause, now: Outcomes, marks: Marks, *, uses_devices: bool) -> str | None:
    """Why the campaign should pause, if it should."""
    least = policy.from_recipients
    resumed, stretch = marks.resumed or Outcomes(), marks.stretch or Outcomes()
    tried = now.tried - resumed.tried
    if now.accepted < least or (marks.resumed and tried < least):
        return None

    bad, bounced = now.bad_address - resumed.bad_address, now.bounced - resumed.bounced
    # A receipt may be for a message from before the resume, so receipts are weighed against all messages.
    undeliverable = bad + bounced * tried // max(now.tried, 1)
    address_limit = "dead_tokens" if uses_devices else "bounces"
    for setting, what, number, among in (
        ("failures", "failed", now.failed - stretch.failed, now.tried - stretch.tried),
        (address_limit, "had a dead token" if uses_devices else "bounced", undeliverable, tried),
        ("complaints", "drew a complaint", now.complained - resumed.complained, now.tried),
    ):
        limit: Percentage = getattr(policy, setting)
        # Of fewer than `least` it takes as many as of `least`, so that chance alone pauses nothing.
        if number > limit.share * max(among, least):
            return (
                f"{number:,} of {among:,} messages {what}, more than auto_pause.{setting} ({limit}) allows."
            )
    return None


def stretch_is_over(policy: AutoPause, now: Outcomes, marks: Marks) -> bool:
    return now.tried - (marks.stretch or Outcomes()).tried >= _STRETCH * policy.from_recipients
