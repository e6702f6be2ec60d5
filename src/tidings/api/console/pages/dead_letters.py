"""Shows dead letters by their cause, and replays them."""

from starlette.responses import Response

from tidings.api.console.visit import Screens, Visit
from tidings.engine.dead_letters.causes import DEAD_LETTERS_AT_ONCE
from tidings.model.features.events import STATUS_EVENTS

screen = Screens()


@screen("GET", "/dead-letters", "read")
async def dead_letters(visit: Visit) -> Response:
    cursor = visit.fields["cursor"]
    return visit.show(
        "dead_letters.html",
        causes=await visit.tidings.dead_letters.causes(cursor),
        at_once=DEAD_LETTERS_AT_ONCE,
        cursor=cursor,
        status_events=STATUS_EVENTS,
    )


@screen("POST", "/dead-letters/replay", "admin")
async def replay(visit: Visit) -> Response:
    wanted = visit.fields.given("channel", "reason", "provider")
    if "provider" in wanted and wanted.get("channel") not in visit.tidings.core.routing.channels:
        wanted.pop("channel", None)  # Status events have no channel that a filter could name.
    if visit.fields["id"]:
        wanted = {"ids": [visit.fields["id"]]}
    result = await visit.perform("replay_dead_letters", body=wanted)
    why = "sensitive, erased, canceled, replayed before, or unfit for the current template"
    skipped = f" Skipped {result.skipped:,}: {why}." if result.skipped else ""
    return visit.done(f"Replayed {result.replayed:,}.{skipped}", "/dead-letters")
