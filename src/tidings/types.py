"""The structs that Tidings takes and gives, for annotations. A request may also be a plain mapping."""

from tidings.model.blocks import BlockedAddress, BlockQuery, BlockView, NewBlock
from tidings.model.category import QuietHours
from tidings.model.events import CloudEvent, EventAccepted, EventNotification
from tidings.model.forecast import BrokenRender, ChannelForecast, Forecast, Held, SampleRender
from tidings.model.hold import HoldView, Released, ReleaseRequest
from tidings.model.inbox import InboxCount, InboxItem, InboxPage, InboxQuery, InboxToken, Mark
from tidings.model.keys import AuditEntry, KeyRequest, KeyView, NewKey
from tidings.model.message import Attachment
from tidings.model.outbox import Refusal
from tidings.model.overview import LaneView, Overview, Pulse
from tidings.model.recipient import Recipient
from tidings.model.requests import (
    Audience,
    CampaignPatch,
    CampaignRequest,
    CancelRequest,
    CaptureQuery,
    Exclusion,
    ListQuery,
    NotificationRequest,
    OneOf,
    Paging,
    ReplayRequest,
)
from tidings.model.template import Layout
from tidings.model.template_set import Pushed, TemplateSet
from tidings.model.units import Duration, Rate, TimeOfDay
from tidings.model.user import Device, PreferencesPatch, UserPatch, WebPushKeys
from tidings.model.user_record import ChoiceRecord, Imported, UserRecord
from tidings.model.views import (
    Accepted,
    CampaignAccepted,
    CampaignView,
    Canceled,
    CapturedMessage,
    ChoiceView,
    DeliveryView,
    EventView,
    NotificationView,
    Page,
    PlannedDelivery,
    PreferencesView,
    Preview,
    ProviderView,
    Replayed,
    TemplateSummary,
    UserSaved,
    UserView,
)

__all__ = [
    "Accepted",
    "Attachment",
    "Audience",
    "AuditEntry",
    "BlockQuery",
    "BlockView",
    "BlockedAddress",
    "BrokenRender",
    "CampaignAccepted",
    "CampaignPatch",
    "CampaignRequest",
    "CampaignView",
    "CancelRequest",
    "Canceled",
    "CaptureQuery",
    "CapturedMessage",
    "ChannelForecast",
    "ChoiceRecord",
    "ChoiceView",
    "CloudEvent",
    "DeliveryView",
    "Device",
    "Duration",
    "EventAccepted",
    "EventNotification",
    "EventView",
    "Exclusion",
    "Forecast",
    "Held",
    "HoldView",
    "Imported",
    "InboxCount",
    "InboxItem",
    "InboxPage",
    "InboxQuery",
    "InboxToken",
    "KeyRequest",
    "KeyView",
    "LaneView",
    "Layout",
    "ListQuery",
    "Mark",
    "NewBlock",
    "NewKey",
    "NotificationRequest",
    "NotificationView",
    "OneOf",
    "Overview",
    "Page",
    "Paging",
    "PlannedDelivery",
    "PreferencesPatch",
    "PreferencesView",
    "Preview",
    "ProviderView",
    "Pulse",
    "Pushed",
    "QuietHours",
    "Rate",
    "Recipient",
    "Refusal",
    "ReleaseRequest",
    "Released",
    "ReplayRequest",
    "Replayed",
    "SampleRender",
    "TemplateSet",
    "TemplateSummary",
    "TimeOfDay",
    "UserPatch",
    "UserRecord",
    "UserSaved",
    "UserView",
    "WebPushKeys",
]
