"""A notification service. These names are public, as are those of `tidings.types` and `tidings.testing`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tidings.client.clients import BlockingClient, Client
    from tidings.embedded import BlockingTidings
    from tidings.model.errors import TidingsError
    from tidings.model.message import Message, PermanentError, TransientError
    from tidings.providers.custom import Channel
    from tidings.service import Tidings

__all__ = [
    "BlockingClient",
    "BlockingTidings",
    "Channel",
    "Client",
    "Message",
    "PermanentError",
    "Tidings",
    "TidingsError",
    "TransientError",
]

# Loaded on first use, so that a program with only a client loads no server code.
_MODULES = {
    "BlockingClient": "client.clients",
    "BlockingTidings": "embedded",
    "Channel": "providers.custom",
    "Client": "client.clients",
    "Message": "model.message",
    "PermanentError": "model.message",
    "Tidings": "service",
    "TidingsError": "model.errors",
    "TransientError": "model.message",
}

if not TYPE_CHECKING:  # Otherwise type checkers would accept any name.

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module 'tidings' has no attribute {name!r}")
        return getattr(import_module(f"tidings.{_MODULES[name]}"), name)
