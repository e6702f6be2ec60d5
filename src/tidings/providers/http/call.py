"""One reusable libcurl handle."""

import asyncio
import socket
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from io import BytesIO
from typing import Any

import pycurl

from tidings.providers.http.guard import AddressRule
from tidings.providers.http.pool import Pool
from tidings.providers.http.reply import Reply

_WORTH_SHARING = 65_536


class HttpCall:
    """A libcurl handle and the state of its current call.

    It remembers its options, so that only those that change are set.
    """

    done: asyncio.Future[Reply]
    deadline: float

    def __init__(
        self, pool: "Pool[HttpCall]", options: Mapping[int, Any], rule: AddressRule | None, keep_headers: bool
    ) -> None:
        self.pool = pool
        self.url = ""
        self.headers: Sequence[str] = ("",)
        self.size: int | None = None
        self.upload = BytesIO()
        self.lines: list[bytes] = []
        self.chunks: list[bytes] = []
        self.verdicts: set[bool] = set()
        """Whether the address rule allowed each of the host's addresses."""
        self.refusals = 0
        self.curl = curl = pycurl.Curl()
        for option, value in options.items():
            curl.setopt(option, value)
        curl.setopt(pycurl.READFUNCTION, self.upload.read)
        curl.setopt(pycurl.SEEKFUNCTION, _refuse_to_rewind)
        curl.setopt(pycurl.WRITEFUNCTION, self.chunks.append)
        if keep_headers:
            curl.setopt(pycurl.HEADERFUNCTION, self.lines.append)
        if rule:
            curl.setopt(pycurl.PROXY, "")  # A proxy would dial for us, unchecked.
            curl.setopt(pycurl.OPENSOCKETFUNCTION, partial(_open_socket, rule, self.verdicts))

    def prepare(self, url: str, body: bytes | None, headers: Sequence[str]) -> None:
        """Sets the handle up for a request.

        Raises ValueError if the URL or a header cannot be sent as it is.
        """
        if url != self.url:
            self.curl.setopt(pycurl.URL, url)
            self.url = url
        if headers is not self.headers and headers != self.headers:
            if not "".join(headers).isprintable():
                raise ValueError
            self.headers = ("",)
            self.curl.setopt(pycurl.HTTPHEADER, [*headers, "accept:", "expect:"])
            self.headers = tuple(headers)
        if body is None:
            self.curl.setopt(pycurl.HTTPGET, 1)
            self.size = None
            return
        if len(body) != self.size:
            if self.size is None:
                self.curl.setopt(pycurl.POST, 1)
            self.size = len(body)
            self.curl.setopt(pycurl.POSTFIELDSIZE, self.size)
        if self.size > _WORTH_SHARING:
            self.upload = BytesIO(body)  # Shares the bytes, where writing would copy them.
            self.curl.setopt(pycurl.READFUNCTION, self.upload.read)
        else:
            self.upload.write(body)
            self.upload.seek(0)

    def finish(self, reply: Reply) -> None:
        """Hands the reply to the caller. An idle handle keeps neither it nor the request's body."""
        if not self.done.cancelled():
            self.done.set_result(reply)
        del self.done
        self.upload.seek(0)
        self.upload.truncate()
        self.lines.clear()
        self.chunks.clear()
        self.verdicts.clear()
        self.refusals = 0


def _refuse_to_rewind(offset: int, origin: int) -> int:
    return pycurl.SEEKFUNC_FAIL


def _open_socket(rule: AddressRule, verdicts: set[bool], purpose: int, target: Any) -> socket.socket | int:
    """Opens a socket if the rule allows the address being dialled, so DNS cannot change after the check."""
    allowed = rule.allows(target.addr[0])
    verdicts.add(allowed)
    if allowed:
        with suppress(OSError):  # No descriptor is left, or the system lacks this address family.
            return socket.socket(target.family, target.socktype, target.protocol)
    return pycurl.SOCKET_BAD
