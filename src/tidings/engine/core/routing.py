"""Which providers serve which routes and categories."""

from collections.abc import Collection, Iterable, Sequence
from functools import cache
from typing import Any

from tidings.config import Config
from tidings.engine.core.fleet import Fleet
from tidings.model.channels.specs import CHANNELS, ChannelSpec, channel_named, channel_of
from tidings.model.errors import ConfigError, InvalidError, suggest
from tidings.model.features.events import STATUS_EVENTS
from tidings.providers.base import Provider


class Routing:
    """Finds the providers for a route and a category, on this node or on any.

    Building it checks the names of channels and categories in the config, and raises ConfigError.
    """

    def __init__(self, providers: Sequence[Provider[Any]], config: Config) -> None:
        self.providers = {provider.name: provider for provider in providers}
        if len(self.providers) < len(providers):
            raise ConfigError("providers: two have the same name.")
        self.fleet = Fleet(providers, config)
        self.serving = cache(self._serving)
        self._own_channels = _channels(provider.route for provider in providers)
        _check_names("limits", config.limits, self.channels)
        for provider in providers:
            at = f"providers.{provider.name}.categories"
            _check_names(at, provider.settings.categories or (), config.categories)
        for name, category in config.categories.items():
            if isinstance(category.opt_in, tuple):
                _check_names(f"categories.{name}.opt_in", category.opt_in, self.channels)
            if category.quiet_hours:
                at = f"categories.{name}.quiet_hours.channels"
                _check_names(at, category.quiet_hours.channels or (), self.channels)

    @property
    def channels(self) -> frozenset[str]:
        """The channels that callers may name."""
        if not self.fleet.others:
            return self._own_channels
        return _channels(each.route for each in self.fleet.providers().values())

    def channel(self, name: str, field: str) -> ChannelSpec:
        """Returns a channel by name. Raises InvalidError, for `field`, if there is no such channel."""
        if name not in self.channels:
            detail = f"there is no channel {name!r:.70}. {suggest(name, self.channels)}"
            raise InvalidError(field, detail, code="unknown_channel")
        return channel_named(name)

    def _serving(self, route: str, category: str) -> list[Provider[Any]]:
        """Returns this node's providers in failover order, and none for a category that it does not know."""
        return [self.providers[name] for name in self.fleet.own.serving(route, category)]

    def names_serving(self, route: str, category: str) -> list[str]:
        """Returns the names of this node's providers, then of those that only other nodes have."""
        own = self.fleet.own.serving(route, category)
        return list(dict.fromkeys(own + self.fleet.serving_elsewhere(route, category)))

    def is_served(self, route: str, category: str) -> bool:
        """Whether any node has a provider for this route and category."""
        return bool(self.serving(route, category) or self.fleet.serving_elsewhere(route, category))

    def routes(self, channel: str, category: str) -> list[str]:
        """Returns the routes of a channel that have a provider on any node."""
        return [route for route in channel_named(channel).routes() if self.is_served(route, category)]


def _channels(routes: Iterable[str]) -> frozenset[str]:
    return frozenset(CHANNELS) | set(map(channel_of, routes)) - {STATUS_EVENTS}


def _check_names(setting: str, names: Collection[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise ConfigError(f"{setting}: {name!r} is unknown. {suggest(name, known)}")
