"""Templates and layouts that are stored together, or not at all."""

from typing import Any, Literal

from msgspec import Struct

from tidings.model.codec import Input
from tidings.model.template import Layout


class TemplateSet(Input):
    templates: dict[str, dict[str, Any]] = {}
    layouts: dict[str, Layout] = {}


class Pushed(Struct):
    kind: Literal["template", "layout"]
    id: str
    changed: bool
    version: int | None = None
    """Layouts have none."""
    waiting: int = 0
    """How much waits on older versions: of this template, or of those that use this layout."""
