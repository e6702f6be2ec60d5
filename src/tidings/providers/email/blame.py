"""The meanings of a refusal that several email providers share: its fault, and whom it concerns."""

from typing import NamedTuple

from tidings.model.message import Failure, FailureScope, Fault
from tidings.providers.http import Reply


class ErrorScope(NamedTuple):
    fault: Fault
    scope: FailureScope


ACCOUNT_REFUSED = ErrorScope(Fault.SETUP, FailureScope.ACCOUNT)
"""Bad credentials, a spent quota or a suspension."""
ACCOUNT_THROTTLED = ErrorScope(Fault.THROTTLED, FailureScope.ACCOUNT)
"""The account has reached a limit. Use it only for one that lifts within seconds."""
PERHAPS_OUR_ACCOUNT = ErrorScope(Fault.SETUP, FailureScope.UNCLEAR)
"""The account may be at fault. This counts against the provider only once several recipients have got it."""
SENDER_REFUSED = ErrorScope(Fault.REJECTED, FailureScope.SENDER)
CONTENT_REFUSED = ErrorScope(Fault.REJECTED, FailureScope.MESSAGE)
ADDRESS_REFUSED = ErrorScope(Fault.BAD_ADDRESS, FailureScope.RECIPIENT)
OUTSIDE_SANDBOX = ErrorScope(Fault.SETUP, FailureScope.DESTINATION)
"""A trial account may write only to recipients that it has verified."""


def failure_of(reply: Reply, blame: ErrorScope | None, *, hint: str = "") -> Failure:
    """Turns a reply into a failure. Without a `blame`, the HTTP status decides."""
    if blame is None and reply.status == 404:  # No recipient or message is part of an email API's URL.
        blame = ACCOUNT_REFUSED
    return reply.failure(blame.fault, scope=blame.scope, hint=hint) if blame else reply.failure(hint=hint)
