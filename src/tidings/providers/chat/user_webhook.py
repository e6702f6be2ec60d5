"""What the answers of all incoming webhooks have in common."""

from msgspec import Struct

from tidings.model.message import Failure, Fault
from tidings.providers.http import Reply

# The URL is the only credential and it is the recipient's, so a refusal says nothing about our setup.
# A bare status may come from a proxy on the way: only the vendor's own code marks an address as dead.
_REFUSED = (401, 403, 404, 405, 410)


class _Answer(Struct):
    ok: bool = True
    success: bool = True


def was_posted(reply: Reply) -> bool:
    """Tells whether the webhook took the message.

    Many services copy these webhooks, each with its own answer, so any 2xx will do unless its body says no.
    """
    answer = reply.json(_Answer) or _Answer()
    return reply.ok and answer.ok and answer.success


def webhook_failure(reply: Reply, known: Fault | None = None, *, retry_after_ms: int = 0) -> Failure:
    """Turns a refusal into a failure. `known` is what the vendor's own error code means, if it gave one."""
    if known is None and reply.status in _REFUSED:
        known = Fault.BAD_ADDRESS
    elif known is None and reply.ok:
        known = Fault.REJECTED
    return reply.failure(known, retry_after_ms=retry_after_ms)
