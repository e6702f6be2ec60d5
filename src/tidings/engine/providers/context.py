"""Tells providers what they may know of the config."""

from pathlib import Path

from tidings.config import Config
from tidings.model.clock import Clock
from tidings.providers.base import ProviderContext


def provider_context(config: Config, clock: Clock) -> ProviderContext:
    return ProviderContext(clock, Path(config.directory), config.public_url, tuple(config.allow_private))
