"""Stores templates and layouts. Each change makes a new version, and notifications keep the one they got."""

import asyncio
import builtins
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any

from msgspec.structs import asdict

from tidings.engine.content import queries as content_queries
from tidings.engine.content.catalog import Catalog
from tidings.engine.content.queries import StoredTemplate
from tidings.engine.content.samples import render_samples
from tidings.engine.core.paging import numeric_position, page_of, position
from tidings.engine.core.wiring import Core
from tidings.engine.runtime.time_slices import ParseBudget
from tidings.engine.templates import queries as template_queries
from tidings.engine.templates.apply import VersionChange
from tidings.engine.templates.revision import ErrorScope, Revised, Revision
from tidings.engine.templates.waiting import MOST_COUNTED, count_waiting
from tidings.model.channels.specs import INBOX
from tidings.model.clock import to_datetime
from tidings.model.codec import Given, decoder, parsed
from tidings.model.errors import InvalidError, NotFoundError, TidingsError
from tidings.model.features.templates import (
    Applied,
    LayoutStored,
    Pushed,
    RenderedSample,
    TemplateSet,
    TemplateStored,
    TemplateSummary,
    Waiting,
)
from tidings.model.limits import check_batch, check_data, check_id
from tidings.model.paging import Page, Paging
from tidings.model.template import Layout, Template
from tidings.store.database import Transaction
from tidings.templates import check_layout, layouts_used
from tidings.templates.flow import check_flow

_MOST_VERSIONS = 2**31
_CHECK_WEIGHT = 2048
"""Checking even a small template or layout takes as long as parsing this many bytes."""


class Templates:
    """The methods of `tidings.templates`."""

    def __init__(self, core: Core, catalog: Catalog) -> None:
        self._core = core
        self._catalog = catalog
        self._revising = asyncio.Lock()

    async def put(self, template_id: str, template: Mapping[str, Any]) -> TemplateStored:
        """Checks a template and stores a new version, unless it equals the current one."""
        checked = self.checked(template)
        revised = await self._revise({check_id(template_id, "id"): checked}, {}, lambda _: nullcontext())
        [stored] = (revised.written | revised.unchanged).values()
        waiting = await self._waiting({stored.id: stored.version})
        return TemplateStored(**asdict(_summary(stored)), waiting=waiting[stored.id])

    async def push(self, given: Given[TemplateSet]) -> Page[Pushed]:
        """Stores templates and layouts, all or none. It also lists those that a changed layout revised."""
        wanted, checked, budget = parsed(given, TemplateSet), {}, ParseBudget()
        check_batch(len(wanted.templates) + len(wanted.layouts), "templates")
        for layout_id, layout in wanted.layouts.items():
            with _within("layouts", check_id(layout_id, "layouts")):
                check_layout(layout)
            await budget.before(_CHECK_WEIGHT + len(layout.html or "") + len(layout.text or ""))
        for template_id, document in wanted.templates.items():
            await budget.before(_CHECK_WEIGHT)
            with _within("templates", check_id(template_id, "templates")):
                checked[template_id] = self.checked(document)
        revised = await self._revise(checked, wanted.layouts, partial(_within, "templates"))
        current = revised.written | revised.unchanged
        waiting = await self._waiting({name: stored.version for name, stored in current.items()})
        by_layout: Counter[str] = Counter()
        for name in filter(waiting.get, current):
            by_layout.update(dict.fromkeys(layouts_used(_template(current[name])), waiting[name]))
        pushed = [
            Pushed("layout", name, name in revised.layouts, None, by_layout[name]) for name in wanted.layouts
        ]
        for name, stored in sorted(current.items()):
            if name in checked or name in revised.written:
                pushed.append(
                    Pushed("template", name, name in revised.written, stored.version, waiting[name])
                )
        return Page(pushed)

    async def apply(self, template_id: str) -> Applied:
        """Moves the waiting work that has not been tried to the current version, where that can send it."""
        core = self._core
        found = await core.db.read(self._catalog.current, {check_id(template_id, "id")})
        if not found:
            raise NotFoundError("template", template_id)
        version, compiled = found[template_id]
        return await VersionChange(core, self._catalog, template_id, version, compiled.template).run()

    async def waiting(self, template_id: str) -> Waiting:
        """Counts the work that waits on versions before the current one."""
        version = await self._current_version(template_id)
        return Waiting(version, (await self._waiting({template_id: version}))[template_id])

    async def get(self, template_id: str, version: int | None = None) -> dict[str, Any]:
        """Returns the document as it was put, with its `id` and `version`."""
        stored = await self._core.db.read(_stored, check_id(template_id, "id"), version)
        return {"id": stored.id, "version": stored.version, **_template(stored).to_document()}

    async def list(self, paging: Given[Paging] | None = None) -> Page[TemplateSummary]:
        page = parsed(paging or {}, Paging)
        found = await self._core.db.read(
            template_queries.current_after, position(page.cursor, ""), page.limit + 1
        )
        return page_of([_summary(each) for each in found], page.limit, lambda summary: summary.id)

    async def versions(self, template_id: str, paging: Given[Paging] | None = None) -> Page[TemplateSummary]:
        """Lists a template's versions, newest first."""
        page = parsed(paging or {}, Paging)
        before = numeric_position(page.cursor, _MOST_VERSIONS)
        read = self._core.db.read
        found = await read(
            template_queries.versions_before, check_id(template_id, "id"), before, page.limit + 1
        )
        if not found and not page.cursor:
            raise NotFoundError("template", template_id)
        return page_of([_summary(each) for each in found], page.limit, lambda summary: str(summary.version))

    async def delete(self, template_id: str) -> None:
        """Deletes a template, unless work waits on any version, since that could then not be corrected."""
        db, version = self._core.db, await self._current_version(template_id)
        if (await count_waiting(db, {template_id: version + 1}, at_most=1))[template_id]:
            detail = (
                f"Notifications or campaigns of {template_id!r} are still waiting. Let them finish, or "
                "cancel them with POST /v1/notifications/cancel and this `template`."
            )
            raise TidingsError("template_in_use", detail, status=409)
        if not await db.write(template_queries.delete, template_id):
            raise NotFoundError("template", template_id)

    async def put_layout(self, layout_id: str, layout: Given[Layout]) -> LayoutStored:
        """Stores a layout. If it changed, every template that uses it gets a new version."""
        checked = parsed(layout, Layout)
        check_layout(checked)
        revised = await self._revise({}, {check_id(layout_id, "id"): checked}, partial(_within, "templates"))
        current = revised.written | revised.unchanged
        waiting = await self._waiting({name: stored.version for name, stored in current.items()})
        return LayoutStored(sum(waiting.values()), checked.html, checked.text)

    async def get_layout(self, layout_id: str) -> Layout:
        found = await self._core.db.read(content_queries.layouts, {check_id(layout_id, "id")})
        if not found:
            raise NotFoundError("layout", layout_id)
        return found[layout_id]

    async def samples(
        self,
        document: Mapping[str, Any],
        *,
        layouts: Mapping[str, Layout] | None = None,
        data: Mapping[str, Any] | None = None,
        check_digest_key: bool = False,
    ) -> builtins.list[RenderedSample]:
        """Renders a template with its sample data, and stores nothing. `layouts` replace the stored ones."""
        template = self.checked(document)
        if layouts is None:
            names = {check_id(name, "email.layout") for name in layouts_used(template)}
            layouts = await self._core.db.read(content_queries.layouts, names)
        return await asyncio.to_thread(
            render_samples,
            self._catalog,
            template,
            dict(layouts),
            data or {},
            check_digest_key=check_digest_key,
        )

    def checked(self, document: Mapping[str, Any]) -> Template:
        """Parses a document, with all checks that need no layout. It ignores the fields that `get` adds."""
        template = Template.from_document({k: v for k, v in document.items() if k not in ("id", "version")})
        check_data(template.sample, "sample")
        if self._core.category(template.category, "category").sensitive and INBOX.name in template.content:
            detail = f"an inbox keeps its items, and the data of {template.category!r} must not be kept."
            raise InvalidError("inbox", f"{detail} Use another channel or category.")
        for name in template.content:
            self._core.routing.channel(name, name[:64])
        check_flow(template)
        return template

    async def _revise(
        self, given: dict[str, Template], layouts: dict[str, Layout], error_scope: ErrorScope
    ) -> Revised:
        async with self._revising:  # Two at once could each make the other start again.
            revised = await Revision(self._core, self._catalog, given, layouts, error_scope).store()
        await self._catalog.critical.refresh(self._core.db)
        return revised

    async def _waiting(self, versions: Mapping[str, int]) -> dict[str, int]:
        return await count_waiting(self._core.db, versions, MOST_COUNTED)

    async def _current_version(self, template_id: str) -> int:
        found = await self._core.db.read(content_queries.current_versions, [check_id(template_id, "id")])
        if not found:
            raise NotFoundError("template", template_id)
        return found[template_id]


@contextmanager
def _within(group: str, name: str) -> Iterator[None]:
    """Adds to an error which template or layout it is about."""
    try:
        yield
    except TidingsError as error:
        if error.status >= 500:
            raise
        field = ".".join(filter(None, (group, name, error.field)))
        detail = f"{group}.{name}: {error.detail}"
        raise TidingsError(error.code, detail, status=error.status, field=field, **error.extra) from None


async def _stored(tx: Transaction, template_id: str, version: int | None) -> StoredTemplate:
    if version is None:
        version = (await content_queries.current_versions(tx, [template_id])).get(template_id, 0)
    if not 0 < version < _MOST_VERSIONS or not (
        stored := await content_queries.load(tx, template_id, version)
    ):
        raise NotFoundError("template", template_id)
    return stored


def _template(stored: StoredTemplate) -> Template:
    return decoder(Template).decode(stored.document)


def _summary(stored: StoredTemplate) -> TemplateSummary:
    template = _template(stored)
    updated_at = to_datetime(stored.created_at)
    return TemplateSummary(stored.id, stored.version, template.category, list(template.content), updated_at)
