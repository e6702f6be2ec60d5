"""Tells a node that has run out of sockets from a vendor that cannot be reached."""

import errno
import os
import socket

from tidings.model.message import Failure, FailureScope, Fault

_SHORTAGES = (errno.EMFILE, errno.ENFILE, errno.ENOBUFS, errno.EADDRNOTAVAIL)
_WAIT_MS = 1000


def socket_shortage(error_number: int | None) -> Failure | None:
    """After a failure to connect: what to report if the node lacks descriptors or ports, else None.

    A throttle of one destination spends no attempt and never counts against the provider.
    """
    if error_number not in _SHORTAGES:
        # Without a descriptor, a name's lookup fails as if the name did not exist.
        error_number = _error_of_a_new_socket()
    if error_number not in _SHORTAGES:
        return None
    detail = f"Nothing was sent: this node could not open a socket ({os.strerror(error_number)})."
    return Failure(Fault.THROTTLED, detail, _WAIT_MS, FailureScope.DESTINATION)


def _error_of_a_new_socket() -> int | None:
    try:
        socket.socket().close()
    except OSError as error:
        return error.errno
    return None
