"""Shows a user, with their preferences, blocks and notifications."""

from starlette.responses import Response

from tidings.api.console.visit import Screens, Visit

screen = Screens()


@screen("GET", "/user", "read")
async def user(visit: Visit) -> Response:
    found = await visit.perform("get_user", id=visit.fields["id"])
    addresses = {"email": found.email, "sms": found.phone} | found.addresses
    blocks = (await visit.perform("list_blocks", query={"user_id": found.id})).items
    query = visit.fields.given("cursor") | {"limit": 25} | {"user_id": found.id}
    return visit.show(
        "user.html",
        user=found,
        addresses=[each for each in addresses.items() if each[1]],
        blocks=blocks,
        preferences=await visit.perform("get_preferences", id=found.id),
        topics=(await visit.perform("list_topics_of_user", id=found.id)).items,
        page=await visit.perform("list_notifications", query=query),
    )
