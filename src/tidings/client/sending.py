"""Notifications, campaigns, events and templates."""

import builtins
from collections.abc import Mapping, Sequence
from typing import Any

from tidings.client.answers import answer, nothing, results
from tidings.client.operation import Mode, Request, Section, operation, path
from tidings.model.codec import Given
from tidings.model.errors import TidingsError
from tidings.model.events import CloudEvent, EventAccepted
from tidings.model.forecast import Forecast
from tidings.model.requests import (
    CampaignPatch,
    CampaignRequest,
    CancelRequest,
    ListQuery,
    NotificationRequest,
    Paging,
)
from tidings.model.template import Layout
from tidings.model.template_set import Pushed, TemplateSet
from tidings.model.views import (
    Accepted,
    Applied,
    CampaignAccepted,
    CampaignView,
    Canceled,
    LayoutStored,
    NotificationView,
    Page,
    Preview,
    TemplateStored,
    TemplateSummary,
    Waiting,
)


class Notifications(Section[Mode]):
    @operation
    def send(self, notification: Given[NotificationRequest]) -> Request[Accepted]:
        """Returns once it is on disk. The same key and request sends nothing twice."""
        return Request("POST", "/v1/notifications", answer(Accepted), notification)

    @operation
    def send_batch(
        self, notifications: Sequence[Given[NotificationRequest]]
    ) -> Request[builtins.list[Accepted | TidingsError]]:
        """Up to 1,000. A refusal is returned in its place, not raised."""
        return Request("POST", "/v1/notifications/batch", results(Accepted), {"notifications": notifications})

    @operation
    def preview(self, notification: Given[NotificationRequest]) -> Request[Preview]:
        return Request("POST", "/v1/notifications/preview", answer(Preview), notification)

    @operation
    def get(self, notification_id: str) -> Request[NotificationView]:
        return Request("GET", path("/v1/notifications/{}", notification_id), answer(NotificationView))

    @operation
    def list(self, query: Given[ListQuery] | None = None) -> Request[Page[NotificationView]]:
        return Request("GET", "/v1/notifications", answer(Page[NotificationView]), query=query)

    @operation
    def cancel(self, notification_id: str) -> Request[Canceled]:
        return Request("POST", path("/v1/notifications/{}/cancel", notification_id), answer(Canceled))

    @operation
    def cancel_matching(self, request: Given[CancelRequest]) -> Request[Canceled]:
        return Request("POST", "/v1/notifications/cancel", answer(Canceled), request)


class Campaigns(Section[Mode]):
    @operation
    def send(self, campaign: Given[CampaignRequest]) -> Request[CampaignAccepted]:
        return Request("POST", "/v1/campaigns", answer(CampaignAccepted), campaign)

    @operation
    def preview(self, campaign: Given[CampaignRequest]) -> Request[Forecast]:
        return Request("POST", "/v1/campaigns/preview", answer(Forecast), campaign)

    @operation
    def get(self, campaign_id: str) -> Request[CampaignView]:
        return Request("GET", path("/v1/campaigns/{}", campaign_id), answer(CampaignView))

    @operation
    def list(self, paging: Given[Paging] | None = None) -> Request[Page[CampaignView]]:
        return Request("GET", "/v1/campaigns", answer(Page[CampaignView]), query=paging)

    @operation
    def pause(self, campaign_id: str) -> Request[CampaignView]:
        return Request("POST", path("/v1/campaigns/{}/pause", campaign_id), answer(CampaignView))

    @operation
    def resume(self, campaign_id: str) -> Request[CampaignView]:
        return Request("POST", path("/v1/campaigns/{}/resume", campaign_id), answer(CampaignView))

    @operation
    def cancel(self, campaign_id: str) -> Request[CampaignView]:
        return Request("POST", path("/v1/campaigns/{}/cancel", campaign_id), answer(CampaignView))

    @operation
    def update(self, campaign_id: str, changes: Given[CampaignPatch]) -> Request[CampaignView]:
        return Request("PATCH", path("/v1/campaigns/{}", campaign_id), answer(CampaignView), changes)


class Events(Section[Mode]):
    @operation
    def send(self, event: Given[CloudEvent]) -> Request[EventAccepted]:
        return Request("POST", "/v1/events", answer(EventAccepted), event)


class Templates(Section[Mode]):
    @operation
    def put(self, template_id: str, template: Mapping[str, Any]) -> Request[TemplateStored]:
        return Request("PUT", path("/v1/templates/{}", template_id), answer(TemplateStored), template)

    @operation
    def push(self, given: Given[TemplateSet]) -> Request[Page[Pushed]]:
        """Stores all of them or none."""
        return Request("POST", "/v1/templates", answer(Page[Pushed]), given)

    @operation
    def get(self, template_id: str, version: int | None = None) -> Request[dict[str, Any]]:
        return Request(
            "GET", path("/v1/templates/{}", template_id), answer(dict[str, Any]), query={"version": version}
        )

    @operation
    def list(self, paging: Given[Paging] | None = None) -> Request[Page[TemplateSummary]]:
        return Request("GET", "/v1/templates", answer(Page[TemplateSummary]), query=paging)

    @operation
    def versions(
        self, template_id: str, paging: Given[Paging] | None = None
    ) -> Request[Page[TemplateSummary]]:
        return Request(
            "GET", path("/v1/templates/{}/versions", template_id), answer(Page[TemplateSummary]), query=paging
        )

    @operation
    def waiting(self, template_id: str) -> Request[Waiting]:
        """How much waits on versions before the current one."""
        return Request("GET", path("/v1/templates/{}/waiting", template_id), answer(Waiting))

    @operation
    def apply(self, template_id: str) -> Request[Applied]:
        """Moves the waiting work that has not been tried to the current version, where that can send it."""
        return Request("POST", path("/v1/templates/{}/apply", template_id), answer(Applied))

    @operation
    def delete(self, template_id: str) -> Request[None]:
        return Request("DELETE", path("/v1/templates/{}", template_id), nothing)

    @operation
    def put_layout(self, layout_id: str, layout: Given[Layout]) -> Request[LayoutStored]:
        return Request("PUT", path("/v1/layouts/{}", layout_id), answer(LayoutStored), layout)

    @operation
    def get_layout(self, layout_id: str) -> Request[Layout]:
        return Request("GET", path("/v1/layouts/{}", layout_id), answer(Layout))
