"""libcurl writes each request by itself. On Linux those of one moment can share packets."""

import socket
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress


@contextmanager
def gathered(descriptors: Sequence[int]) -> Iterator[None]:
    """What is written to them meanwhile leaves together."""
    _cork(descriptors, True)
    try:
        yield
    finally:
        _cork(descriptors, False)


def _cork(descriptors: Sequence[int], corked: bool) -> None:
    if sys.platform == "linux":
        for descriptor in descriptors:
            with suppress(OSError):  # libcurl also watches descriptors of its own, and closes any at will.
                borrowed = socket.socket(socket.AF_INET, socket.SOCK_STREAM, 0, descriptor)
                try:
                    borrowed.setsockopt(socket.IPPROTO_TCP, socket.TCP_CORK, corked)
                finally:
                    borrowed.detach()
