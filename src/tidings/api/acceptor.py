"""Accepts a connection only when there is a descriptor for it. Until then it waits in the backlog."""

import asyncio
import socket
from collections.abc import Callable

from tidings.api.connections import Connection, ConnectionLimiter

_AT_ONCE = 32
_PAUSE_SECONDS = 0.01


class Acceptor:
    """Takes connections from the listening socket while the limiter has room for them."""

    def __init__(
        self, listener: socket.socket, limiter: ConnectionLimiter, connection: Callable[[], Connection]
    ) -> None:
        self._listener = listener
        self._limiter = limiter
        self._connection = connection
        self._loop = asyncio.get_running_loop()
        self._opening: set[asyncio.Task[None]] = set()
        self._pause: asyncio.TimerHandle | None = None

    def start(self) -> None:
        self._listener.setblocking(False)
        self._limiter.someone_waits = False
        self._loop.add_reader(self._listener.fileno(), self._accept)

    async def close(self) -> None:
        if self._pause:
            self._pause.cancel()
        self._loop.remove_reader(self._listener.fileno())
        self._listener.close()
        await asyncio.gather(*self._opening)

    def _accept(self) -> None:
        limiter = self._limiter
        room = limiter.most - len(limiter.everyone) - len(self._opening)
        if room <= 0 and not self._opening and not limiter.make_room():
            self._wait()
        for _ in range(min(room, _AT_ONCE)):
            try:
                client, _ = self._listener.accept()
            except (BlockingIOError, ConnectionAbortedError):
                return
            except OSError:  # Something else has used up the descriptors, or the memory.
                limiter.make_room()
                self._wait()
                return
            opening = self._loop.create_task(self._open(client))
            self._opening.add(opening)
            opening.add_done_callback(self._opening.discard)

    def _wait(self) -> None:
        self._limiter.someone_waits = True
        self._loop.remove_reader(self._listener.fileno())
        self._pause = self._loop.call_later(_PAUSE_SECONDS, self.start)

    async def _open(self, client: socket.socket) -> None:
        try:
            await self._loop.connect_accepted_socket(self._connection, client)
        except OSError:  # The client has already gone.
            client.close()
