"""Limits the time, memory and file descriptors that a slow or endless HTTP client can take.

Uvicorn has no settings for these limits. An ASGI middleware cannot keep them either: it sees a request only
once the headers have arrived, and it cannot close a connection. A wrapper around uvicorn's protocol would
have to parse every request a second time, and would still construct that undocumented class.

So `Connection` subclasses the protocol. The version of uvicorn is pinned for that reason, and
tests/api/test_uvicorn_internals.py lists every internal that is used and fails when one changes.
"""

import asyncio
import time
from collections import OrderedDict
from http import HTTPStatus
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol, RequestResponseCycle

from tidings.api.public.inbox import STREAM_PATH
from tidings.model.codec import to_json
from tidings.model.errors import LimitError, TidingsError, UnavailableError

HEAD_BYTES = 32 * 1024
HEADERS = 100
PIPELINED = 16
PATIENCE_SECONDS = 10
"""Within this time a request must arrive in full, or bring `_PROGRESS_BYTES` more of its body."""
_PROGRESS_BYTES = 64 * 1024
_UNREAD_SECONDS = 60
_IDLE_SECONDS = 75
"""This is longer than the minute after which load balancers drop idle connections."""
_UNFINISHED_AT_ONCE = 2000
_QUIET_SECONDS = 0.05
"""A connection is not closed to make room sooner than this, since its next request may be on the way."""
_STALLED_SECONDS = 0.5


class ConnectionLimiter:
    """Tracks one server's connections. When they are too many, it closes the one that is quiet longest."""

    def __init__(self, most: int) -> None:
        self.most = most
        self.most_unfinished = _UNFINISHED_AT_ONCE
        self.unfinished: dict[Connection, None] = {}
        """The connections whose request has not fully arrived, the longest without progress first."""
        self.everyone: dict[Connection, None] = {}
        self.someone_waits = False
        """True while a new client waits for room. Connections then close after their next answer."""
        self._active_at: OrderedDict[Connection, float] = OrderedDict()
        """When each connection was last active, oldest first. Inbox streams are not in it."""
        self._streams: dict[Connection, None] = {}

    def admit(self, newcomer: "Connection") -> None:
        self.everyone[newcomer] = None
        self.saw_activity(newcomer)

    def saw_activity(self, connection: "Connection") -> None:
        if connection in self.everyone:
            self._streams.pop(connection, None)
            self._active_at[connection] = time.monotonic()
            self._active_at.move_to_end(connection)

    def saw_stream(self, connection: "Connection") -> None:
        self._active_at.pop(connection, None)
        self._streams[connection] = None

    def make_room(self) -> bool:
        """Closes one connection, but none that waits for an answer. Returns whether there was one."""
        spare = self._spare()
        if spare:
            spare.refuse(_overloaded())
        return spare is not None

    def _spare(self) -> "Connection | None":
        if len(self._streams) > self.most * 3 // 4:  # Its browser reconnects, and misses nothing.
            return next(iter(self._streams))
        now = time.monotonic()
        for connection, active_at in self._active_at.items():
            quiet = now - active_at
            if quiet < _QUIET_SECONDS:
                break
            if connection.idle and not connection.transport.get_write_buffer_size():
                return connection
            if (
                quiet >= _STALLED_SECONDS
                and connection in self.unfinished
                and not connection.flow.read_paused
            ):
                return connection
        return None

    def wait_for(self, connection: "Connection") -> None:
        self.unfinished[connection] = None
        if len(self.unfinished) > self.most_unfinished:
            next(iter(self.unfinished)).refuse(_overloaded())

    def forget(self, connection: "Connection") -> None:
        for group in (self.everyone, self.unfinished, self._active_at, self._streams):
            group.pop(connection, None)

    def second_passed(self) -> None:
        """Advances the timeouts. Seconds are counted, so that a stall of this process times no client out."""
        for connection in list(self.everyone):
            connection.second_passed()


class Connection(HttpToolsProtocol):
    """One client's connection: uvicorn's protocol, with limits on headers, pipelining and slowness."""

    def __init__(self, limiter: ConnectionLimiter, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._limiter = limiter
        self._arriving = False
        self._ignores_input = False
        self._head_bytes = 0
        self._progress = 0
        self._waited = 0
        self._unsent = 0
        self._unread_for = 0
        self._idle_for = 0
        self._ahead: list[RequestResponseCycle] = []
        """The unanswered requests before the latest one, which is `cycle`."""

    @property
    def idle(self) -> bool:
        return self.cycle is None or self.cycle.response_complete

    @property
    def is_stream(self) -> bool:
        return self.scope is not None and self.scope.get("path") == STREAM_PATH

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._limiter.admit(self)

    def connection_lost(self, exc: Exception | None) -> None:
        self._abandon()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        if self._ignores_input:
            return
        self._arriving, self._idle_for = True, 0
        self._head_bytes += len(data)
        super().data_received(data)
        if self._arriving and not self._ignores_input:
            if self._head_bytes > HEAD_BYTES:
                self.refuse(_head_too_large())
            else:
                self._limiter.wait_for(self)

    def on_header(self, name: bytes, value: bytes) -> None:
        if len(self.headers) == HEADERS:
            self.refuse(_head_too_large())
            raise ConnectionAbortedError  # It stops the parser.
        super().on_header(name, value)

    def on_headers_complete(self) -> None:
        if self._head_bytes > HEAD_BYTES and self._head_size() > HEAD_BYTES:
            self.refuse(_head_too_large())
            raise ConnectionAbortedError
        if not self.idle:
            self._ahead = [each for each in (*self._ahead, self.cycle) if not each.response_complete]
            if len(self._ahead) >= PIPELINED:
                # The last answer says that the connection closes, so the client sends the rest again.
                self.cycle.keep_alive, self._ignores_input, self._arriving = False, True, False
                self._progressed()
                raise ConnectionAbortedError
        self._head_bytes = 0
        super().on_headers_complete()
        if self._limiter.someone_waits:
            self.cycle.keep_alive = False
        if self.is_stream:
            self._limiter.saw_stream(self)
        else:
            self._limiter.saw_activity(self)

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        if not self.idle:  # The body of a refused request is discarded, and does not count as progress.
            self._progress += len(body)
            if self._progress >= _PROGRESS_BYTES:
                self._progressed()
                self._limiter.saw_activity(self)
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._arriving, self._head_bytes = False, 0
        self._progressed()
        super().on_message_complete()

    def on_response_complete(self) -> None:
        self._limiter.saw_activity(self)
        if self.pipeline:
            super().on_response_complete()
        elif not self.transport.is_closing():
            self.flow.resume_reading()  # Uvicorn would also set a keep-alive timer, for every request.

    def send_400_response(self, msg: str) -> None:
        if not self._ignores_input:
            self.refuse(TidingsError("invalid_request", "This is not valid HTTP/1.1.", status=400))

    def second_passed(self) -> None:
        unsent = self.transport.get_write_buffer_size()
        self._unread_for = self._unread_for + 1 if 0 < self._unsent <= unsent else 0
        self._unsent = unsent
        if self._unread_for >= _UNREAD_SECONDS:
            self._abandon()
            self.transport.abort()
        elif self._arriving and not self.flow.read_paused:
            self._waited += 1
            if self._waited > PATIENCE_SECONDS:
                self.refuse(TidingsError("timeout", "The request arrived too slowly.", status=408))
        elif self.idle:  # The client has had its answer, or has never sent anything.
            self._idle_for += 1
            if self._idle_for > _IDLE_SECONDS:
                self.transport.close()

    def refuse(self, error: TidingsError) -> None:
        """Closes the connection. It first sends `error`, unless that could pass for another answer."""
        cycle = self.cycle
        in_body = cycle is not None and cycle.scope is self.scope and self._arriving
        answered = cycle.response_started if in_body else not self.idle
        if self._arriving and not answered and all(each.response_complete for each in self._ahead):
            self.transport.write(_whole_answer(error))
        self._abandon()
        if self.transport.get_write_buffer_size():
            self.transport.abort()
        else:
            self.transport.close()

    def _head_size(self) -> int:
        return len(self.url) + sum(len(name) + len(value) for name, value in self.headers)

    def _progressed(self) -> None:
        self._progress = self._waited = 0
        self._limiter.unfinished.pop(self, None)

    def _abandon(self) -> None:
        """Ignores further input, and tells the handlers of unanswered requests that the client has gone."""
        self._ignores_input = True
        self._limiter.forget(self)
        for cycle in (*self._ahead, self.cycle):
            if cycle is not None and not cycle.response_complete:
                cycle.disconnected = True
                cycle.message_event.set()


def _whole_answer(error: TidingsError) -> bytes:
    body = to_json(error)
    again = b"retry-after: 1\r\n" if error.status == 503 else b""
    head = b"content-type: application/problem+json\r\ncontent-length: %d\r\nconnection: close\r\n"
    status = f"HTTP/1.1 {error.status} {HTTPStatus(error.status).phrase}\r\n".encode()
    return status + head % len(body) + again + b"\r\n" + body


def _overloaded() -> UnavailableError:
    return UnavailableError("Too many connections at once. Try again shortly.", code="overloaded")


def _head_too_large() -> LimitError:
    detail = f"A request may have {HEADERS} headers, of 32 KB together with its URL."
    return LimitError(None, "header_size", detail, status=431)
