"""Takes an address off the suppression list."""

from starlette.responses import Response

from tidings.api.console.visit import Screens, Visit

screen = Screens()


@screen("POST", "/blocks/remove", "users")
async def unblock(visit: Visit) -> Response:
    await visit.perform("remove_block", id=visit.fields["id"])
    user_id = visit.fields["user_id"]
    return visit.done(
        "The address is no longer blocked.", "/user" if user_id else "/notifications", id=user_id
    )
