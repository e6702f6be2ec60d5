"""Shares the process's file descriptors between the database, the providers and HTTP clients."""

import logging
import resource
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from tidings.engine.inbox.provider import InboxProvider
from tidings.providers.base import Provider
from tidings.service import Tidings

log = logging.getLogger("tidings")

_WANTED = 65_536
_FOR_THE_PROCESS = 48
"""These are kept for the database, the event loop, and files that are open for a moment."""
_PER_CALL = 2
"""A provider call needs its connection, and one that is kept open for the next call or looks up a name."""
_FEWEST_CLIENTS = 8


def raise_limit() -> None:
    """Raises the limit on open files, which many systems start at 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):  # macOS allows fewer than its hard limit says.
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, _WANTED)), hard))


def fit_concurrency(tidings: Tidings) -> None:
    """Lowers the largest `concurrency` settings until all calls together leave a third for clients.

    Call it before the worker starts.
    """
    providers = sorted(_connecting_providers(tidings), key=lambda each: each.settings.concurrency)
    calls_left = (_limit() - _FOR_THE_PROCESS) * 2 // 3 // _PER_CALL
    for position, provider in enumerate(providers):
        share = max(1, calls_left // (len(providers) - position))
        if provider.settings.concurrency > share:
            message = "Only %d files may be open, so the concurrency of %s is %d. Raise `ulimit -n`."
            log.warning(message, _limit(), provider.name, share)
            provider.settings = replace(provider.settings, concurrency=share)
        calls_left -= provider.settings.concurrency


def most_clients(tidings: Tidings) -> int:
    """Returns how many HTTP connections may be open beside the providers' calls."""
    shared = _limit() - _FOR_THE_PROCESS
    calls = sum(each.settings.concurrency for each in _connecting_providers(tidings)) if tidings.worker else 0
    return max(min(shared - _PER_CALL * calls, shared * 3 // 4), shared // 3, _FEWEST_CLIENTS)


def _connecting_providers(tidings: Tidings) -> list[Provider[Any]]:
    """Returns the providers that open connections."""
    providers = () if tidings.config.sandbox else tidings.core.routing.providers.values()
    return [each for each in providers if not isinstance(each, InboxProvider)]


def _limit() -> int:
    soft, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    return _WANTED if soft == resource.RLIM_INFINITY else soft
