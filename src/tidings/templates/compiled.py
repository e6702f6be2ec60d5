"""A whole template, ready to render any of its channels in any locale."""

from collections.abc import Iterator, Mapping
from typing import Any

from tidings.model.channels.addresses import normalize_locale
from tidings.model.channels.specs import channel_named
from tidings.model.codec import to_json
from tidings.model.errors import InvalidError, LimitError, suggest
from tidings.model.limits import NAME, TEMPLATE_BYTES
from tidings.model.template import Content, Layout, Template
from tidings.model.user import Profile
from tidings.templates.bodies import Frame
from tidings.templates.content import CompiledContent
from tidings.templates.program import Compiler
from tidings.templates.scope import Scope
from tidings.templates.translations import NOT_INHERITED


class CompiledTemplate:
    """A template that has passed every check that needs no data. Any number of threads may render at once."""

    def __init__(
        self, template: Template, layouts: Mapping[str, Layout], *, default_locale: str, default_timezone: str
    ) -> None:
        _check_size(template, "template")
        if not template.content:
            raise InvalidError(
                None, 'A template needs content for a channel, such as "sms": {"text": "..."}.'
            )
        self.template = template
        self._default_locale = default_locale
        self._default_timezone = default_timezone
        compiler = Compiler()
        frames = {}
        for name, at in _layout_fields(template).items():
            if name not in layouts:
                raise InvalidError(at, f"there is no layout {name!r:.60}. {suggest(name, layouts)}")
            frames[name] = Frame(layouts[name], f"layouts.{name}.", compiler)
        self._defaults: dict[str, CompiledContent] = {}
        for channel, fields in template.content.items():
            if not NAME.fullmatch(channel):
                raise InvalidError(
                    channel[:100], "a channel's name is up to 64 lower-case letters, digits, _ and -."
                )
            self._defaults[channel] = CompiledContent(
                channel_named(channel), fields, channel, default_locale, frames, compiler
            )
        self._by_locale = {channel: {default_locale: content} for channel, content in self._defaults.items()}
        self._compile_locales(frames, compiler)
        self._variables = {
            channel: frozenset(
                self._defaults[channel].variables.union(*(each.variables for each in contents.values()))
            )
            for channel, contents in self._by_locale.items()
        }
        self._digest_key = compiler.compile(
            template.digest.key if template.digest else "", "digest.key", None
        )

    def _compile_locales(self, frames: Mapping[str, Frame], compiler: Compiler) -> None:
        spellings: dict[str, str] = {}
        for written in self.template.locales:
            at = f"locales.{written:.40}"
            try:
                locale = normalize_locale(written)
            except ValueError as error:
                raise InvalidError(at, str(error)) from None
            if spellings.setdefault(locale, written) != written:
                raise InvalidError(at, f"is the same locale as {spellings[locale]!r}. Keep one of them.")
        for locale in sorted(spellings, key=len):  # A parent comes before those that inherit from it.
            at = f"locales.{spellings[locale]:.40}"
            for channel, fields in self.template.locales[spellings[locale]].items():
                if channel not in self._defaults:
                    raise InvalidError(
                        f"{at}.{channel:.64}",
                        "has no default for users of other locales. Add this channel at the top level, "
                        f"which now has: {', '.join(self._defaults)}.",
                    )
                parent = self._nearest(channel, locale.rpartition("-")[0])
                self._by_locale[channel][locale] = CompiledContent(
                    channel_named(channel), fields, f"{at}.{channel}", locale, frames, compiler, parent
                )

    def _nearest(self, channel: str, locale: str) -> CompiledContent:
        translations = self._by_locale[channel]
        while locale:
            if found := translations.get(locale):
                return found
            locale = locale.rpartition("-")[0]
        return self._defaults[channel]

    def render(
        self,
        channel: str,
        data: dict[str, Any],
        profile: Profile | None,
        *,
        locale: str | None = None,
        extra: Mapping[str, object] | None = None,
    ) -> Content:
        """Renders one channel. `data` and `extra` hold only what JSON can, and `locale` is normalised.

        The result is the caller's, but objects and lists inside it may be shared with other renders.
        """
        content = self._defaults.get(channel)
        if content is None:
            raise InvalidError("channels", f"the template has no {channel!r:.70}.", code="unknown_channel")
        if wanted := locale or (profile and profile.locale):
            content = self._nearest(channel, wanted)
        return content.render(
            Scope(
                data=data,
                profile=profile,
                extra=extra,
                locale=content.locale,
                default_timezone=self._default_timezone,
            )
        )

    def render_digest_key(self, data: dict[str, Any], profile: Profile | None) -> str:
        return self._digest_key.render(
            Scope(
                data=data,
                profile=profile,
                extra=None,
                locale=self._default_locale,
                default_timezone=self._default_timezone,
            )
        )

    def sources(self, channel: str) -> Iterator[tuple[str, Content]]:
        """Yields the channel's fields in each locale, inherited ones included, with their path."""
        if default := self._defaults.get(channel):
            for content in dict.fromkeys((default, *self._by_locale[channel].values())):
                yield content.at, content.source

    def variables(self, channel: str) -> frozenset[str]:
        """Returns the top-level names that any locale or layout of the channel may read."""
        return self._variables.get(channel, frozenset())


def check_layout(layout: Layout) -> None:
    _check_size(layout, "layout")
    Frame(layout, "", Compiler())


def layouts_used(template: Template) -> set[str]:
    return set(_layout_fields(template))


def _layout_fields(template: Template) -> dict[str, str]:
    """Returns each layout's name, with a field that names it."""
    places = {f"locales.{locale:.40}.": channels for locale, channels in template.locales.items()}
    return {
        name: f"{at}email.layout"
        for at, channels in (places | {"": template.content}).items()
        if isinstance(name := channels.get("email", {}).get("layout"), str)
        and not (at and name == NOT_INHERITED)
    }


def _check_size(document: Template | Layout, kind: str) -> None:
    try:
        size = len(to_json(document))
    except RecursionError:
        raise LimitError(None, "nesting", f"The {kind} is nested too deeply.") from None
    except (TypeError, UnicodeError) as error:
        raise InvalidError(None, f"A {kind} holds only what JSON can: {error}") from None
    if size > TEMPLATE_BYTES:
        raise LimitError(
            None, "template_size", f"The {kind} is {size:,} bytes of JSON; at most 1 MB is allowed."
        )
