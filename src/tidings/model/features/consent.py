"""Preferences as callers write and read them."""

from datetime import datetime

from msgspec import UNSET, Struct, UnsetType

from tidings.model.category import QuietHours
from tidings.model.codec import Input
from tidings.model.user import Moment


class PreferencesPatch(Input):
    user_id: str | int | UnsetType = UNSET
    channels: dict[str, bool] = {}
    categories: dict[str, bool | dict[str, bool]] = {}
    quiet_hours: QuietHours | UnsetType | None = UNSET
    source: str = "api"
    changed_at: Moment | None = None
    """When the user chose, if that was earlier than now."""


class ChoiceView(Struct):
    category: str | None
    channel: str | None
    allowed: bool
    changed_at: datetime
    source: str


class PreferencesView(Struct):
    channels: dict[str, bool]
    categories: dict[str, bool | dict[str, bool]]
    """A category with choices both for itself and for channels shows its own under "*"."""
    quiet_hours: QuietHours | None
    records: list[ChoiceView]
