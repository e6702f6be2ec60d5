"""Loads and compiles templates. A version never changes, so each is compiled once and then shared."""

from collections import deque
from contextlib import suppress
from functools import partial
from hashlib import sha256
from typing import Any
from weakref import WeakValueDictionary

from tidings.config import Config
from tidings.engine.content import queries as content_queries
from tidings.engine.content.critical_templates import CriticalTemplates
from tidings.engine.content.rendering import Renderer
from tidings.engine.core.cache import BoundedCache
from tidings.model.codec import decoder, to_text
from tidings.model.features.events import STATUS_EVENTS
from tidings.model.template import Content, Layout, Template
from tidings.store.database import Transaction
from tidings.templates import CompiledTemplate


class _Verbatim(CompiledTemplate):
    """The template of status events, whose content is their data."""

    def __init__(self) -> None:
        self.template = Template(STATUS_EVENTS)

    def render(self, channel: str, data: dict[str, Any], *_: object, **__: object) -> Content:
        return data

    def variables(self, channel: str) -> frozenset[str]:
        return frozenset()


BUILT_IN: dict[tuple[str, int], CompiledTemplate] = {(STATUS_EVENTS, 0): _Verbatim()}
"""The templates of Tidings' own messages, which are not stored."""


class Catalog:
    """Loads and caches compiled templates. Its `renderer` makes messages from them."""

    def __init__(self, config: Config, renderer: Renderer) -> None:
        self.renderer = renderer
        self.default_locale = config.default_locale
        self._config = config
        self._compiled: BoundedCache[tuple[str, int], CompiledTemplate] = BoundedCache(512)
        self._by_source: WeakValueDictionary[bytes, CompiledTemplate] = WeakValueDictionary()
        """Finds a template by a hash of its text, even before its version commits, while it is in use."""
        self._prepared: deque[CompiledTemplate] = deque(maxlen=8)
        """Keeps the latest few for their first use, apart from the cache, which a large push would flush."""
        self.critical = CriticalTemplates(config)

    def compile(self, template: Template, layouts: dict[str, Layout]) -> CompiledTemplate:
        config = self._config
        return CompiledTemplate(
            template, layouts, default_locale=config.default_locale, default_timezone=config.default_timezone
        )

    def prepare(self, template: Template, layouts: dict[str, Layout]) -> tuple[CompiledTemplate, str, str]:
        """Compiles a template, and returns it with its text and its layouts' text. It is thread-safe."""
        with suppress(TypeError, ValueError, RecursionError):
            source = to_text(template), to_text(layouts)
            if decoder(Template).decode(source[0]) == template:
                self._prepared.append(compiled := self._from_source(*source))
                return compiled, *source
        # A program gave values that JSON cannot hold or would change, and those are what must be checked.
        return self.compile(template, layouts), to_text(template), to_text(layouts)

    async def load(self, tx: Transaction, template_id: str, version: int) -> CompiledTemplate:
        compiled = self._compiled.get((template_id, version)) or BUILT_IN.get((template_id, version))
        if compiled is None:
            stored = await content_queries.load(tx, template_id, version)
            assert stored is not None, "versions are never deleted"
            compiled = self._from_source(stored.document, stored.layouts)
            # Cached only after the commit: if that fails, a version written in it has its number used again.
            tx.on_commit.append(partial(self._compiled.put, (template_id, version), compiled))
        return compiled

    async def current(self, tx: Transaction, ids: set[str]) -> dict[str, tuple[int, CompiledTemplate]]:
        """Returns the current version, and its compiled form, of each of these templates that exists."""
        versions = await content_queries.current_versions(tx, ids)
        return {each: (version, await self.load(tx, each, version)) for each, version in versions.items()}

    def _from_source(self, document: str, layouts: str) -> CompiledTemplate:
        key = sha256((document + layouts).encode()).digest()
        if (compiled := self._by_source.get(key)) is None:
            template, used = decoder(Template).decode(document), decoder(dict[str, Layout]).decode(layouts)
            compiled = self._by_source[key] = self.compile(template, used)
        return compiled
