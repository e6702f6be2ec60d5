"""The routes that store and read templates and layouts."""

from typing import Any

from msgspec import Raw

from tidings.api.routing import ApiCall, Routes
from tidings.api.schemas import StoredDocument, TemplateDocument
from tidings.engine.runtime.time_slices import ParseBudget
from tidings.model.codec import Input, from_json
from tidings.model.features.templates import (
    Applied,
    LayoutStored,
    Pushed,
    TemplateSet,
    TemplateStored,
    TemplateSummary,
    Waiting,
)
from tidings.model.json_limits import precheck_template, precheck_template_set
from tidings.model.paging import Page, Paging
from tidings.model.template import Layout

route = Routes("templates")


class UnparsedSet(Input):
    templates: dict[str, Raw] = {}
    layouts: dict[str, Layout] = {}


class VersionQuery(Input):
    version: int | None = None


@route("PUT", "/v1/templates/{id}", "admin", precheck=precheck_template)
async def put_template(call: ApiCall, id: str, body: TemplateDocument) -> TemplateStored:
    """Check a template and store it as a new version.

    It has a `category`, and one object for each channel, as in `"sms": {"text": "Hello {{ user.name }}"}`.
    """
    return await call.tidings.templates.put(id, body)


@route("POST", "/v1/templates", "admin", shown_body=TemplateSet, precheck=precheck_template_set)
async def push_templates(call: ApiCall, body: UnparsedSet) -> Page[Pushed]:
    """Store up to 1,000 templates and layouts: all of them, or none if one is refused."""
    documents, budget = {}, ParseBudget()
    for name, raw in body.templates.items():
        await budget.before(len(raw))
        field = f"templates.{name:.255}"
        precheck_template(raw, field)
        documents[name] = from_json(raw, dict[str, Any], at=field)
    return await call.tidings.templates.push(TemplateSet(documents, body.layouts))


@route("GET", "/v1/templates/{id}", "read")
async def get_template(call: ApiCall, id: str, query: VersionQuery) -> StoredDocument:
    """Get a template, by default its current version."""
    return await call.tidings.templates.get(id, query.version)


@route("DELETE", "/v1/templates/{id}", "admin")
async def delete_template(call: ApiCall, id: str) -> None:
    """Delete a template. Refused with 409 while work waits on it."""
    await call.tidings.templates.delete(id)


@route("POST", "/v1/templates/{id}/apply", "admin")
async def apply_template(call: ApiCall, id: str) -> Applied:
    """Move the waiting work that has not been tried to the current version."""
    return await call.tidings.templates.apply(id)


@route("GET", "/v1/templates/{id}/waiting", "read")
async def count_waiting_work(call: ApiCall, id: str) -> Waiting:
    """Count the work that waits on a template's older versions."""
    return await call.tidings.templates.waiting(id)


@route("GET", "/v1/templates", "read")
async def list_templates(call: ApiCall, query: Paging) -> Page[TemplateSummary]:
    """List templates."""
    return await call.tidings.templates.list(query)


@route("GET", "/v1/templates/{id}/versions", "read")
async def list_template_versions(call: ApiCall, id: str, query: Paging) -> Page[TemplateSummary]:
    """List a template's versions, newest first."""
    return await call.tidings.templates.versions(id, query)


@route("PUT", "/v1/layouts/{id}", "admin", precheck=precheck_template)
async def put_layout(call: ApiCall, id: str, body: Layout) -> LayoutStored:
    """Store a layout. Every template that uses it gets a new version."""
    return await call.tidings.templates.put_layout(id, body)


@route("GET", "/v1/layouts/{id}", "read")
async def get_layout(call: ApiCall, id: str) -> Layout:
    """Get a layout."""
    return await call.tidings.templates.get_layout(id)
