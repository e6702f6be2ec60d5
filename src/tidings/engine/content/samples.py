"""Renders a template that need not be stored, with its sample data, for a made-up user."""

from collections.abc import Mapping
from typing import Any

from tidings.engine.content.catalog import Catalog
from tidings.engine.content.rendering import LINK_VARIABLES, RenderInput
from tidings.model.channels.addresses import normalize_locale
from tidings.model.channels.specs import channel_named
from tidings.model.codec import from_plain
from tidings.model.errors import TemplateError, TidingsError
from tidings.model.features.templates import RenderedSample
from tidings.model.submission import NO_OPTIONS
from tidings.model.template import Layout, Template
from tidings.model.user import Profile

_USER = {"id": "42", "name": "Ada", "email": "ada@example.com", "phone": "+12025550143"}
_LINKS = {name: f"https://example.com/{name.removesuffix('_url')}" for name in LINK_VARIABLES}


def render_samples(
    catalog: Catalog,
    template: Template,
    layouts: dict[str, Layout],
    data: Mapping[str, Any],
    *,
    check_digest_key: bool,
) -> list[RenderedSample]:
    """Renders each channel in each locale that it is written in. `data` overrides the template's `sample`.

    Raises TidingsError if the template could not be stored.
    """
    compiled = catalog.compile(template, layouts)
    sample = {**(template.sample or {}), **data}
    user = from_plain(sample.pop("user", {}), dict[str, Any], at="sample.user")
    profile = from_plain(_USER | user, Profile, at="sample.user")
    variables = RenderInput.of_one(compiled, sample, NO_OPTIONS).data
    if check_digest_key:
        compiled.render_digest_key(sample, profile)
    parts = {"": template.content} | template.locales
    samples = [RenderedSample(locale, channel) for locale, channels in parts.items() for channel in channels]
    for each in samples:
        channel = channel_named(each.channel)
        locale = normalize_locale(each.locale) if each.locale else catalog.default_locale
        try:
            content = compiled.render(each.channel, variables, profile, locale=locale, extra=_LINKS)
            if channel.is_blank(content):
                raise TemplateError(each.channel, f"comes out empty in {locale}.")
        except TidingsError as error:
            each.error = error.detail
        else:
            each.content, each.segments = content, channel.segments(content)
    return samples
