"""Erases or exports all that is stored about a person. Callers reach it through `tidings.users`."""

from typing import Any

from tidings.engine.core.wiring import Core
from tidings.engine.privacy import erasure, export
from tidings.engine.users.address_keys import PHONE_CHANNELS, keys_on_channels
from tidings.engine.users.validation import checked_address
from tidings.model.features.privacy import Recipient


class Privacy:
    """Erases and exports users, and addresses that have no user."""

    def __init__(self, core: Core) -> None:
        self._core = core

    async def erase_user(self, user_id: str) -> None:
        await erasure.erase_user(self._core, user_id)

    async def export_user(self, user_id: str) -> dict[str, Any]:
        return await export.export_user(self._core, user_id)

    async def erase_address(self, recipient: Recipient) -> None:
        await erasure.erase_address(self._core, self._addresses(recipient))

    async def export_address(self, recipient: Recipient) -> dict[str, Any]:
        return await export.export_address(self._core, list(self._addresses(recipient)))

    def _addresses(self, recipient: Recipient) -> dict[int, str]:
        """Returns the address in each spelling and on each channel that it has, by its key."""
        core = self._core
        channel = core.routing.channel(recipient.channel, "channel")
        address = checked_address(core, channel, recipient.address, "address")
        # One phone number takes both texts and WhatsApp messages.
        names = [each.name for each in PHONE_CHANNELS] if channel.uses_phone_numbers else [channel.name]
        found: dict[int, str] = {}
        for text in (address, *channel.other_spellings(address)):
            found |= keys_on_channels(core, text, names)
        return found
