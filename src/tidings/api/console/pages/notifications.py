"""Lists, shows and cancels notifications."""

from starlette.responses import Response

from tidings.api.console.visit import Screens, Visit

_INDEXED_STATUSES = ("failed", "suppressed")

screen = Screens()


@screen("GET", "/notifications", "read")
async def notifications(visit: Visit) -> Response:
    query = visit.fields.given("status", "campaign_id", "cursor")
    if query.get("status") not in _INDEXED_STATUSES:
        query.pop("status", None)
    page = await visit.perform("list_notifications", query=query | {"limit": 25})
    return visit.show("notifications.html", page=page, query=query)


@screen("GET", "/notification", "read")
async def notification(visit: Visit) -> Response:
    found = await visit.perform("get_notification", id=visit.fields["id"])
    return visit.show("notification.html", notification=found)


@screen("POST", "/notification/cancel", "send")
async def cancel(visit: Visit) -> Response:
    result = await visit.perform("cancel_notification", id=visit.fields["id"])
    late = f" With a provider already, and may arrive: {result.in_flight}." if result.in_flight else ""
    return visit.done(
        f"Deliveries canceled: {result.canceled}.{late}", "/notification", id=visit.fields["id"]
    )
