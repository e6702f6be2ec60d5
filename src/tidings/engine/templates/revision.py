"""Stores templates and layouts, all or none.

Compiling can take seconds, and a write transaction holds up every other writer on SQLite. So the new
versions are worked out from a snapshot, and written only if what they were built on still stands.
"""

import asyncio
from collections.abc import Callable
from contextlib import AbstractContextManager

from msgspec import Struct

from tidings.engine.content import queries as content_queries
from tidings.engine.content.catalog import Catalog
from tidings.engine.content.queries import StoredTemplate
from tidings.engine.core.wiring import Core
from tidings.engine.templates import queries as template_queries
from tidings.engine.templates.queries import NewVersion
from tidings.model.channels.specs import channel_of
from tidings.model.codec import decoder, to_canonical_json
from tidings.model.errors import TemplateError
from tidings.model.limits import check_id
from tidings.model.template import Layout, Template
from tidings.store.database import Transaction
from tidings.templates import CompiledTemplate, layouts_used

ErrorScope = Callable[[str], AbstractContextManager[None]]
"""Takes a template's id, and returns a context manager that may add that id to the errors of its checks."""


class Revised(Struct):
    """What a revision stored, and what it left as it was."""

    layouts: set[str]
    """The layouts that changed."""
    written: dict[str, StoredTemplate]
    unchanged: dict[str, StoredTemplate]
    """The templates that needed no new version, among those that were given or use a given layout."""


class _Basis(Struct):
    """The stored layouts and template versions that a revision is built on."""

    layouts: dict[str, Layout]
    versions: dict[str, int]


class Revision:
    """One change to some templates and layouts."""

    def __init__(
        self,
        core: Core,
        catalog: Catalog,
        given: dict[str, Template],
        layouts: dict[str, Layout],
        error_scope: ErrorScope,
    ) -> None:
        self._core = core
        self._catalog = catalog
        self._given = given
        self._layouts = layouts
        self._error_scope = error_scope
        self._layout_names = set(layouts)
        for name, template in given.items():
            with error_scope(name):
                self._layout_names |= {check_id(each, "email.layout") for each in layouts_used(template)}

    async def store(self) -> Revised:
        """Stores the change. Every template that uses a changed layout gets a new version too."""
        db = self._core.db
        while True:
            basis, current, names = await db.read(self._snapshot)
            versions = await asyncio.to_thread(self._new_versions, basis, current)
            written = await db.write(self._write, basis, names, versions)
            if written is not None:
                unchanged = {name: each for name, each in current.items() if name not in written}
                return Revised(self._changed(basis.layouts), written, unchanged)

    def _changed(self, stored: dict[str, Layout]) -> set[str]:
        return {name for name, layout in self._layouts.items() if stored.get(name) != layout}

    async def _basis(self, tx: Transaction, layout_names: set[str]) -> _Basis:
        layouts = await content_queries.layouts(tx, layout_names)
        with_layouts = await template_queries.current_with_layouts(tx) if self._layouts else {}
        return _Basis(layouts, with_layouts | await content_queries.current_versions(tx, self._given))

    async def _snapshot(self, tx: Transaction) -> tuple[_Basis, dict[str, StoredTemplate], set[str]]:
        """Reads the basis, the current versions that may be replaced, and the names of all layouts in use."""
        names = set(self._layout_names)
        basis = await self._basis(tx, names)
        current = {}
        for stored in await content_queries.load_all(tx, basis.versions):
            if stored.id in self._given:
                current[stored.id] = stored
            elif self._layouts.keys() & (used := decoder(dict[str, Layout]).decode(stored.layouts).keys()):
                current[stored.id] = stored
                names.update(used)
        basis.layouts |= await content_queries.layouts(tx, names - self._layout_names)
        return basis, current, names

    def _new_versions(self, basis: _Basis, current: dict[str, StoredTemplate]) -> dict[str, NewVersion]:
        """Compiles and checks the templates, and returns a new version for each that needs one."""
        layouts, versions = basis.layouts | self._layouts, {}
        changed = self._changed(basis.layouts)
        for name in sorted({*self._given, *current}):
            stored = current.get(name)
            before = decoder(Template).decode(stored.document) if stored else None
            template = self._given.get(name, before)
            assert template is not None
            if name not in self._given and changed.isdisjoint(layouts_used(template)):
                continue
            used = {each: layouts[each] for each in sorted(layouts_used(template)) if each in layouts}
            with self._error_scope(name):
                compiled, document, layouts_text = self._catalog.prepare(template, used)
                self._check_with_providers(compiled)
            same_layouts = stored and stored.layouts == layouts_text
            if not same_layouts or to_canonical_json(before) != to_canonical_json(template):
                versions[name] = NewVersion(template.category, document, layouts_text)
        return versions

    def _check_with_providers(self, compiled: CompiledTemplate) -> None:
        for provider in self._core.routing.providers.values():
            categories = provider.settings.categories
            if categories is None or compiled.template.category in categories:
                for at, fields in compiled.sources(channel_of(provider.route)):
                    try:
                        provider.check_content(fields)
                    except ValueError as error:
                        raise TemplateError(at, f"{error} (provider {provider.name!r})") from None

    async def _write(
        self, tx: Transaction, basis: _Basis, layout_names: set[str], versions: dict[str, NewVersion]
    ) -> dict[str, StoredTemplate] | None:
        """Writes the layouts and the versions. Returns None if someone else has changed the basis."""
        await tx.lock("templates")
        if await self._basis(tx, layout_names) != basis:
            return None
        await template_queries.put_layouts(
            tx, {name: self._layouts[name] for name in self._changed(basis.layouts)}
        )
        return await template_queries.add_versions(tx, versions, self._core.clock.now())
