"""Tells a node that has run out of sockets from a vendor that cannot be reached."""

import errno
import os
import socket

from tidings.model.message import Failure, FailureScope, Fault

_SHORTAGES = (errno.EMFILE, errno.ENFILE, errno.ENOBUFS, errno.EADDRINUSE)
_WAIT_MS = 1000


def socket_shortage(error_number: int | None) -> Failure | None:
    """Returns the failure to report if connecting failed for lack of descriptors or ports, else None."""
    if error_number not in _SHORTAGES:
        # The error may not show it. Without a descriptor, a lookup fails as if the name did not exist.
        # Without a port, connecting fails as it does on a system without IPv6.
        error_number = _error_of_a_new_socket()
    return out_of_sockets(os.strerror(error_number)) if error_number in _SHORTAGES else None


def out_of_sockets(cause: str) -> Failure:
    """Reports the shortage as a throttle of one destination.

    That spends no attempt and never counts against the provider.
    """
    detail = f"Nothing was sent: this node could not open a socket ({cause})."
    return Failure(Fault.THROTTLED, detail, _WAIT_MS, FailureScope.DESTINATION)


def _error_of_a_new_socket() -> int | None:
    try:
        with socket.socket() as probe:
            probe.bind(("", 0))
    except OSError as error:
        return error.errno
    return None
