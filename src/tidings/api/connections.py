"""Bounds the time, memory and descriptors that a slow or endless client can hold. Uvicorn does not."""

import asyncio
import time
from collections import OrderedDict
from typing import Any

from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol, RequestResponseCycle

from tidings.api.public.inbox import STREAM_PATH
from tidings.model.codec import to_json
from tidings.model.errors import LimitError, TidingsError, UnavailableError

HEAD_BYTES = 32 * 1024
HEADERS = 100
PIPELINED = 16
PATIENCE_SECONDS = 10
"""In this time a request must end, or bring `_PROGRESS_BYTES` more of its body."""
_PROGRESS_BYTES = 64 * 1024
_UNREAD_SECONDS = 60
_UNFINISHED_AT_ONCE = 2000
_QUIET_SECONDS = 0.05
"""A client that has just connected, or had its answer, may have its request on the way."""
_STALLED_SECONDS = 0.5


class ConnectionLimiter:
    """One server's connections. When they are too many, the one that is quiet longest makes room."""

    def __init__(self) -> None:
        self.most = 0
        self.most_unfinished = _UNFINISHED_AT_ONCE
        self.unfinished: dict[Connection, None] = {}
        """Those whose request has not fully arrived, the longest without progress first."""
        self.everyone: dict[Connection, None] = {}
        self.someone_waits = False
        """A newcomer found no room, so connections close after their next answer."""
        self._active_at: OrderedDict[Connection, float] = OrderedDict()
        """All but the inbox streams, the one that is quiet longest first."""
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
            spare.refuse(_crowded())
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
            next(iter(self.unfinished)).refuse(_crowded())

    def forget(self, connection: "Connection") -> None:
        for group in (self.everyone, self.unfinished, self._active_at, self._streams):
            group.pop(connection, None)

    def second_passed(self) -> None:
        """Counted, not read off a clock, so that clients are not blamed for a standstill of ours."""
        for connection in list(self.everyone):
            connection.second_passed()


class Connection(HttpToolsProtocol):
    def __init__(self, limiter: ConnectionLimiter, **uvicorns: Any) -> None:
        super().__init__(**uvicorns)
        self._limiter = limiter
        self._arriving = False
        self._deaf = False
        self._head_bytes = 0
        self._progress = 0
        self._waited = 0
        self._unsent = 0
        self._unread_for = 0
        self._ahead: list[RequestResponseCycle] = []
        """Unanswered requests before the latest, which is `cycle`."""

    @property
    def idle(self) -> bool:
        return self.cycle is None or self.cycle.response_complete

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._limiter.admit(self)

    def connection_lost(self, exc: Exception | None) -> None:
        self._let_go()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        if self._deaf:
            return
        self._arriving = True
        self._head_bytes += len(data)
        super().data_received(data)
        if self._arriving and not self._deaf:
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
                # The last answer says that the connection closes, so the client sends the rest anew.
                self.cycle.keep_alive, self._deaf, self._arriving = False, True, False
                self._progressed()
                raise ConnectionAbortedError
        self._head_bytes = 0
        super().on_headers_complete()
        if self._limiter.someone_waits:
            self.cycle.keep_alive = False
        if self.scope["path"] == STREAM_PATH:
            self._limiter.saw_stream(self)
        else:
            self._limiter.saw_activity(self)

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        if not self.idle:  # The body of a refused request is thrown away, and buys no time.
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
            self.flow.resume_reading()  # Uvicorn would also set a timer, for every request.

    def send_400_response(self, msg: str) -> None:
        if not self._deaf:
            self.refuse(TidingsError("invalid_request", "This is not valid HTTP/1.1.", status=400))

    def second_passed(self) -> None:
        unsent = self.transport.get_write_buffer_size()
        self._unread_for = self._unread_for + 1 if 0 < self._unsent <= unsent else 0
        self._unsent = unsent
        if self._unread_for >= _UNREAD_SECONDS:
            self._let_go()
            self.transport.abort()
        elif self._arriving and not self.flow.read_paused:
            self._waited += 1
            if self._waited > PATIENCE_SECONDS:
                self.refuse(TidingsError("timeout", "The request arrived too slowly.", status=408))
        elif self.idle and self.timeout_keep_alive_task is None and not self.transport.is_closing():
            # Only here, for a client that has had its answer and for one that never speaks.
            self.timeout_keep_alive_task = self.loop.call_later(
                self.timeout_keep_alive, self.timeout_keep_alive_handler
            )

    def refuse(self, error: TidingsError) -> None:
        """Closes the connection. It says why, unless that could pass for another request's answer."""
        cycle = self.cycle
        in_body = cycle is not None and cycle.scope is self.scope and self._arriving
        answered = cycle.response_started if in_body else not self.idle
        if self._arriving and not answered and all(each.response_complete for each in self._ahead):
            self.transport.write(_whole_answer(error))
        self._let_go()
        if self.transport.get_write_buffer_size():
            self.transport.abort()
        else:
            self.transport.close()

    def _head_size(self) -> int:
        return len(self.url) + sum(len(name) + len(value) for name, value in self.headers)

    def _progressed(self) -> None:
        self._progress = self._waited = 0
        self._limiter.unfinished.pop(self, None)

    def _let_go(self) -> None:
        self._deaf = True
        self._limiter.forget(self)
        self._unset_keepalive_if_required()
        for cycle in (*self._ahead, self.cycle):
            if cycle is not None and not cycle.response_complete:
                cycle.disconnected = True
                cycle.message_event.set()


def _whole_answer(error: TidingsError) -> bytes:
    body = to_json(error)
    again = b"retry-after: 1\r\n" if error.status == 503 else b""
    head = b"content-type: application/problem+json\r\ncontent-length: %d\r\nconnection: close\r\n"
    return STATUS_LINE[error.status] + head % len(body) + again + b"\r\n" + body


def _crowded() -> UnavailableError:
    return UnavailableError("Too many connections at once. Try again shortly.", code="overloaded")


def _head_too_large() -> LimitError:
    detail = f"A request may have {HEADERS} headers, of 32 KB together with its URL."
    return LimitError(None, "header_size", detail, status=431)
