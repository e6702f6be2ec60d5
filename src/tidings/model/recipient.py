"""Someone who has no user, and is known only by an address."""

from tidings.model.codec import Input


class Recipient(Input):
    channel: str
    address: str
    """For push, the device's token."""
