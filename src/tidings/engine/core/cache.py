"""Bounded caches for values that are loaded inside transactions, where `lru_cache` cannot await."""

import asyncio
from typing import Generic, TypeVar

K = TypeVar("K")
V = TypeVar("V")

IDLE_SECONDS = 5.0


class IdleCache(Generic[K, V]):
    """A cache that drops what is not being used.

    A value goes once it has been unused for between one and two `IDLE_SECONDS`, or sooner if the cache is
    over `size`. Any thread may `get`; only the event loop may `put` and `drop`.
    """

    def __init__(self, size: int) -> None:
        self._size = size
        self._used: dict[K, V] = {}
        self._idle: dict[K, V] = {}
        self._is_timed = False

    def get(self, key: K) -> V | None:
        if (value := self._used.get(key)) is None and (value := self._idle.pop(key, None)) is not None:
            self._used[key] = value
        return value

    def put(self, key: K, value: V) -> None:
        if len(self._used) >= self._size:
            self._idle, self._used = self._used, {}
        self._used[key] = value
        if not self._is_timed:
            self._set_timer()

    def drop(self, key: K) -> None:
        self._used.pop(key, None)
        self._idle.pop(key, None)

    def _age(self) -> None:
        self._idle, self._used, self._is_timed = self._used, {}, False
        if self._idle:
            self._set_timer()

    def _set_timer(self) -> None:
        self._is_timed = True
        asyncio.get_running_loop().call_later(IDLE_SECONDS, self._age)


class BoundedCache(Generic[K, V]):
    """A cache that drops its oldest entry when full. Any thread may `get`; only the event loop may `put`."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._values: dict[K, V] = {}
        self.get = self._values.get

    def put(self, key: K, value: V) -> None:
        self._values[key] = value
        if len(self._values) > self._size:
            del self._values[next(iter(self._values))]
