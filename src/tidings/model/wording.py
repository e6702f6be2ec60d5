"""Statuses and reasons in plain words, for the command line and the console."""

_STATUSES = {
    "queued": "Waiting for its turn",
    "sending": "With the provider now",
    "sent": "Accepted by the provider",
    "delivered": "Delivered",
    "failed": "Failed",
    "suppressed": "Not sent",
}

_REASONS = {
    "scheduled": "Scheduled for later",
    "quiet_hours": "Held until quiet hours end",
    "rate_limited": "Held by a rate limit",
    "retrying": "An attempt failed, and it will be tried again",
    "provider_paused": "Held while its provider is paused or failing",
    "restored": "Held after a restore or by an operator, until it is released",
    "digest": "Being collected into a digest",
    "step": "Waiting to see whether an earlier step is enough",
    "bad_address": "The provider says that the address does not work",
    "bounced": "It bounced",
    "rejected": "The provider refused it",
    "template_error": "The template could not be rendered with this data",
    "exhausted": "Every attempt failed",
    "no_provider": "There is no provider to send it",
    "unknown_outcome": "The provider never answered, so it may or may not have arrived",
    "opted_out": "The user has opted out",
    "no_consent": "The user has not opted in",
    "no_address": "The user has no address for this channel",
    "blocked_address": "The address is blocked",
    "duplicate": "The same message was sent shortly before",
    "capped": "A cap on how much is sent was reached",
    "expired": "It expired before it could be sent",
    "canceled": "It was canceled",
    "replaced": "A newer notification replaced it",
    "not_needed": "Another step was enough",
    "digest_failed": "The digest that it is part of was not sent",
    "digested": "It is part of a digest",
}


def explain(status: str, reason: str | None) -> str:
    """Returns the reason, or else the status, as a phrase with a capital and no full stop.

    A code that only a newer server knows is shown as it is.
    """
    return _REASONS.get(reason, reason) if reason else _STATUSES.get(status, status)
