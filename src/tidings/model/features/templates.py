"""Requests and answers about templates and layouts."""

from datetime import datetime
from typing import Any, Literal

from msgspec import Struct

from tidings.model.codec import Input
from tidings.model.template import Content, Layout


class TemplateSet(Input):
    templates: dict[str, dict[str, Any]] = {}
    layouts: dict[str, Layout] = {}


class Pushed(Struct):
    kind: Literal["template", "layout"]
    id: str
    changed: bool
    version: int | None = None
    """The template's version. Layouts have none."""
    waiting: int = 0
    """How much waits on older versions: of this template, or of those that use this layout."""


class TemplateSummary(Struct):
    id: str
    version: int
    category: str
    channels: list[str]
    updated_at: datetime


class TemplateStored(TemplateSummary):
    waiting: int
    """How much waits on older versions: deliveries, and one for each channel on which a campaign has users
    to get to. Counting stops at 100,000."""


class LayoutStored(Struct, omit_defaults=True):
    waiting: int
    """How much waits on older versions of the templates that use it."""
    html: str | None = None
    text: str | None = None


class Waiting(Struct):
    version: int
    """The template's current version."""
    waiting: int


KeptReason = Literal[
    "tried", "pinned", "template_error", "category_changed", "channel_removed", "digest_removed"
]


_KEPT_BECAUSE: dict[KeptReason, str] = {
    "tried": "it has been tried",
    "pinned": "its campaign pins a version",
    "template_error": "the new version does not render for it",
    "category_changed": "the new version has another category",
    "channel_removed": "the new version lacks its channel",
    "digest_removed": "the new version has no digest",
}


class Applied(Struct):
    """`moved` and `kept` are counted as `waiting` is."""

    version: int
    moved: int
    kept: int
    reasons: dict[KeptReason, int]
    """Why work was kept on its version."""
    first_error: str | None
    """The cause of the first `template_error`."""

    def in_words(self) -> str:
        kept = [f"Kept, since {_KEPT_BECAUSE[reason]}: {count:,}." for reason, count in self.reasons.items()]
        error = [f"The first error: {self.first_error}"] if self.first_error else []
        return " ".join([f"Moved to version {self.version}: {self.moved:,}.", *kept, *error])


class RenderedSample(Struct):
    """One channel of a template in one locale, rendered with its sample data."""

    locale: str
    """As the template spells it. Empty for the default."""
    channel: str
    content: Content | None = None
    segments: int | None = None
    error: str | None = None
