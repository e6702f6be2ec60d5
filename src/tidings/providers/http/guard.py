"""Decides which addresses a URL from a user may reach."""

from collections.abc import Iterable
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from tidings.model.errors import ConfigError

_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")
# Not public, although some versions of `ipaddress` say so. The last is Azure's host agent.
_SPECIAL = [ip_network(each) for each in ("192.0.0.0/24", "192.88.99.0/24", "168.63.129.16/32")]


class AddressRule:
    """Allows public addresses, and those in the networks of `allow_private`."""

    def __init__(self, allow_private: Iterable[str]) -> None:
        try:
            self._allowed = [ip_network(network, strict=False) for network in allow_private]
        except ValueError as error:
            raise ConfigError(f"allow_private: {error}. Write networks like '10.1.0.0/16'.") from None

    def allows(self, host: str) -> bool:
        address = _final_target(ip_address(host))
        return _is_public(address) or any(address in network for network in self._allowed)


def _final_target(address: IPv4Address | IPv6Address) -> IPv4Address | IPv6Address:
    """Returns the IPv4 address that an IPv6 one wraps, or else the address itself."""
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address


def _is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address):
        return address in _GLOBAL_UNICAST and address.is_global
    return address.is_global and not address.is_multicast and not any(address in each for each in _SPECIAL)
