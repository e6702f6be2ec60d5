"""The keyed hashes by which one person's rows are found where no user's number leads to them."""

from collections.abc import Iterable
from contextlib import suppress

from tidings.engine.context import Context
from tidings.engine.roster import keys_by_channel
from tidings.model.channels import INBOX, PUSH, channel_named
from tidings.model.user import User


def address_keys(context: Context, user: User) -> list[int]:
    key = context.hasher.address_key
    devices = [key(PUSH, device.token) for device in user.devices]
    return [*keys_by_channel(context, user.profile).values(), key(INBOX, user.profile.id), *devices]


def keys_on_channels(context: Context, text: str, channels: Iterable[str]) -> dict[int, str]:
    """The text as an address on each channel that can read it, by its key."""
    found = {}
    for channel in map(channel_named, channels):
        with suppress(ValueError):
            address = channel.normalize(text, context.config.default_region)
            found[context.hasher.address_key(channel, address)] = address
    return found


def event_prefix(context: Context, about: str) -> str:
    """A status event needs no idempotency key, so that index finds those about a user.

    An event that names no user is about its notification.
    """
    return f"{context.hasher.digest(about.encode()):x} "
