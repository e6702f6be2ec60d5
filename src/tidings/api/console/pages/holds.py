"""Releases the work that is held after a restore."""

from starlette.responses import Response

from tidings.api.console.visit import Screens, Visit

screen = Screens()


@screen("POST", "/hold/release", "admin")
async def release_hold(visit: Visit) -> Response:
    action = visit.fields["action"]
    await visit.perform("release_hold", body={"action": action})
    return visit.done("The held work is being sent." if action == "send" else "Canceled the held work.", "")
