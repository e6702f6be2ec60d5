"""One phone number takes both texts and WhatsApp messages, and may have two spellings."""

from tidings.engine.hashing import Hasher
from tidings.model.channels import CHANNELS, SMS
from tidings.model.user import Profile

_CHANNELS = [channel for channel in CHANNELS.values() if channel.uses_phone_numbers]


def same_number_keys(hasher: Hasher, profile: Profile) -> dict[int, list[int]]:
    """For the key of each of the profile's numbers, all the keys of that number."""
    found = {}
    for channel in _CHANNELS:
        if number := profile.phone if channel is SMS else profile.addresses.get(channel.name):
            spellings = (number, *channel.other_spellings(number))
            keys = [hasher.address_key(each, spelling) for each in _CHANNELS for spelling in spellings]
            found[hasher.address_key(channel, number)] = sorted(keys)
    return found
