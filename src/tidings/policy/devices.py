"""Decides who a push token belongs to, and when it is dead."""

from datetime import datetime

from msgspec.structs import replace

from tidings.model.clock import to_datetime, to_instant
from tidings.model.limits import DEVICES
from tidings.model.user import Device


def stamped(device: Device, now: int) -> Device:
    """Fills in the times of a registration. One without a time, or with one in the future, happened now."""
    return replace(
        device,
        last_seen=_not_after(device.last_seen, now) if device.last_seen else to_datetime(now),
        disabled_at=_not_after(device.disabled_at, now) if device.disabled_at else None,
    )


def is_stale(registration: Device, known: Device) -> bool:
    """Tells whether a registration, such as an imported one, is older than what is known.

    A stale one neither takes a token from its user nor revives it.
    """
    latest = max(_seen(known), to_instant(known.disabled_at) if known.disabled_at else 0)
    return _seen(registration) < latest


def within_limit(devices: list[Device]) -> list[Device]:
    if len(devices) <= DEVICES:
        return devices
    return sorted(devices, key=lambda device: (device.disabled_at is None, _seen(device)))[-DEVICES:]


def disabled(device: Device, dead_since: int, now: int) -> Device:
    """Returns the device as disabled, unless it was registered again after its token died."""
    if device.disabled_at or _seen(device) > dead_since:
        return device
    return replace(device, disabled_at=to_datetime(now))


def _not_after(moment: datetime, now: int) -> datetime:
    return to_datetime(max(0, min(to_instant(moment), now)))


def _seen(device: Device) -> int:
    return to_instant(device.last_seen) if device.last_seen else 0
