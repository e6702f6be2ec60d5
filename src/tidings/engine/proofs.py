"""Renders a template that need not be saved, with its sample data, for a made-up user."""

import asyncio

from msgspec import Struct

from tidings.engine.context import Context
from tidings.engine.rendering import LINK_VARIABLES, Source
from tidings.model.addresses import normalize_locale
from tidings.model.channels import channel_named
from tidings.model.errors import TidingsError
from tidings.model.limits import check_id
from tidings.model.submission import NO_OPTIONS
from tidings.model.template import Content, Layout, Template
from tidings.model.user import Profile
from tidings.store import templates
from tidings.templates import layouts_used

_READER = Profile("sample-user", "Ada", "ada@example.com", "+12025550143")
_LINKS = {name: f"https://example.com/{name.removesuffix('_url')}" for name in LINK_VARIABLES}


class Proof(Struct):
    locale: str
    """Empty for the default."""
    channel: str
    content: Content | None = None
    segments: int | None = None
    error: str | None = None


async def proofs_of(context: Context, template: Template) -> list[Proof]:
    """One for each channel of each locale. It has passed `Templates.checked`."""
    names = {check_id(name, "email.layout") for name in layouts_used(template)}
    layouts = await context.db.read(templates.layouts, names)
    return await asyncio.to_thread(_render, context, template, layouts)


def _render(context: Context, template: Template, layouts: dict[str, Layout]) -> list[Proof]:
    compiled = context.catalog.compile(template, layouts)
    data = Source.of_one(compiled, template.sample or {}, NO_OPTIONS).data
    parts = {"": template.content} | template.locales
    proofs = [Proof(locale, channel) for locale, channels in parts.items() for channel in channels]
    for proof in proofs:
        locale = normalize_locale(proof.locale) if proof.locale else None
        try:
            proof.content = compiled.render(proof.channel, data, _READER, locale=locale, extra=_LINKS)
            proof.segments = channel_named(proof.channel).segments(proof.content)
        except TidingsError as error:
            proof.error = error.detail
    return proofs
