from typing import Any

from msgspec import Raw

from tidings.api.routing import Call, Routes
from tidings.api.schemas import StoredDocument, TemplateDocument
from tidings.engine.turns import Pace
from tidings.model.codec import Input, from_json
from tidings.model.requests import Paging
from tidings.model.template import Layout
from tidings.model.template_set import Pushed, TemplateSet
from tidings.model.unparsed import screen_template, screen_template_set
from tidings.model.views import Applied, LayoutStored, Page, TemplateStored, TemplateSummary, Waiting

route = Routes()


class UnparsedSet(Input):
    templates: dict[str, Raw] = {}
    layouts: dict[str, Layout] = {}


class VersionQuery(Input):
    version: int | None = None


@route("PUT", "/v1/templates/{id}", "admin", screen=screen_template)
async def put_template(call: Call, id: str, body: TemplateDocument) -> TemplateStored:
    """Check a template and store it as a new version.

    It has a `category`, and one object for each channel, as in `"sms": {"text": "Hello {{ user.name }}"}`.
    """
    return await call.tidings.templates.put(id, body)


@route("POST", "/v1/templates", "admin", shown_body=TemplateSet, screen=screen_template_set)
async def push_templates(call: Call, body: UnparsedSet) -> Page[Pushed]:
    """Store up to 1,000 templates and layouts: all of them, or none if one is refused."""
    documents, pace = {}, Pace()
    for name, raw in body.templates.items():
        await pace.before(len(raw))
        field = f"templates.{name:.255}"
        screen_template(raw, field)
        documents[name] = from_json(raw, dict[str, Any], at=field)
    return await call.tidings.templates.push(TemplateSet(documents, body.layouts))


@route("GET", "/v1/templates/{id}", "read")
async def get_template(call: Call, id: str, query: VersionQuery) -> StoredDocument:
    """Get a template, by default its current version."""
    return await call.tidings.templates.get(id, query.version)


@route("DELETE", "/v1/templates/{id}", "admin")
async def delete_template(call: Call, id: str) -> None:
    """Delete a template. Refused with 409 while work waits on it."""
    await call.tidings.templates.delete(id)


@route("POST", "/v1/templates/{id}/apply", "admin")
async def apply_template(call: Call, id: str) -> Applied:
    """Move the waiting work that has not been tried to the current version."""
    return await call.tidings.templates.apply(id)


@route("GET", "/v1/templates/{id}/waiting", "read")
async def count_waiting_work(call: Call, id: str) -> Waiting:
    """Count the work that waits on a template's older versions."""
    return await call.tidings.templates.waiting(id)


@route("GET", "/v1/templates", "read")
async def list_templates(call: Call, query: Paging) -> Page[TemplateSummary]:
    """List templates."""
    return await call.tidings.templates.list(query)


@route("GET", "/v1/templates/{id}/versions", "read")
async def list_template_versions(call: Call, id: str, query: Paging) -> Page[TemplateSummary]:
    """List a template's versions, newest first."""
    return await call.tidings.templates.versions(id, query)


@route("PUT", "/v1/layouts/{id}", "admin", screen=screen_template)
async def put_layout(call: Call, id: str, body: Layout) -> LayoutStored:
    """Store a layout. Every template that uses it gets a new version."""
    return await call.tidings.templates.put_layout(id, body)


@route("GET", "/v1/layouts/{id}", "read")
async def get_layout(call: Call, id: str) -> Layout:
    """Get a layout."""
    return await call.tidings.templates.get_layout(id)
