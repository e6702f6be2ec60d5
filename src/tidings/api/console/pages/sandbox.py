"""Shows the messages that a sandbox kept."""

from starlette.responses import Response

from tidings.api.console.visit import Screens, Visit

screen = Screens()


@screen("GET", "/sandbox", "admin")
async def sandbox(visit: Visit) -> Response:
    query = visit.fields.given("user_id", "cursor")
    page = await visit.perform("list_captured_messages", query=query | {"limit": 12})
    showable = await visit.tidings.sandbox.showable([each.notification_id for each in page.items])
    for message in page.items:
        if message.notification_id not in showable:
            message.content = {}
    return visit.show("sandbox.html", page=page, user_id=query.get("user_id", ""))
