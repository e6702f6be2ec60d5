"""For whoever is on call: the overview, providers, dead letters, and what a sandbox kept."""

from starlette.responses import Response

from tidings.api.console.plots import plots_of
from tidings.api.console.visit import Screens, Visit
from tidings.engine.finding import DEAD_LETTERS_AT_ONCE, Finder
from tidings.model.events import STATUS_EVENTS

screen = Screens()


@screen("GET", "", "read")
async def overview(visit: Visit) -> Response:
    found = await visit.perform("get_overview")
    plots, found.pulse = plots_of(found), []
    return visit.show("overview.html", overview=found, plots=plots)


@screen("POST", "/providers/pause", "admin")
async def pause_provider(visit: Visit) -> Response:
    provider = await visit.perform("pause_provider", name=visit.fields["name"])
    return visit.done(f"Paused {provider.name}. The next provider takes over, or its work waits.", "")


@screen("POST", "/providers/resume", "admin")
async def resume_provider(visit: Visit) -> Response:
    provider = await visit.perform("resume_provider", name=visit.fields["name"])
    return visit.done(f"Resumed {provider.name}.", "")


@screen("POST", "/hold/release", "admin")
async def release_hold(visit: Visit) -> Response:
    action = visit.fields["action"]
    await visit.perform("release_hold", body={"action": action})
    return visit.done("The held work is being sent." if action == "send" else "Canceled the held work.", "")


@screen("GET", "/dead-letters", "read")
async def dead_letters(visit: Visit) -> Response:
    cursor = visit.fields["cursor"]
    return visit.show(
        "dead_letters.html",
        causes=await Finder(visit.tidings.context).causes(cursor),
        at_once=DEAD_LETTERS_AT_ONCE,
        cursor=cursor,
        status_events=STATUS_EVENTS,
    )


@screen("POST", "/dead-letters/replay", "admin")
async def replay(visit: Visit) -> Response:
    wanted = visit.fields.given("channel", "reason", "provider")
    if "provider" in wanted and wanted.get("channel") not in visit.tidings.context.routing.channels:
        wanted.pop("channel", None)  # Status events have no channel that a filter could name.
    if visit.fields["id"]:
        wanted = {"ids": [visit.fields["id"]]}
    result = await visit.perform("replay_dead_letters", body=wanted)
    why = "sensitive, erased, canceled, replayed before, or unfit for the current template"
    skipped = f" Skipped {result.skipped:,}: {why}." if result.skipped else ""
    return visit.done(f"Replayed {result.replayed:,}.{skipped}", "/dead-letters")


@screen("GET", "/sandbox", "admin")
async def sandbox(visit: Visit) -> Response:
    query = visit.fields.given("user_id", "cursor")
    page = await visit.perform("list_captured_messages", query=query | {"limit": 12})
    showable = await Finder(visit.tidings.context).showable([each.notification_id for each in page.items])
    for message in page.items:
        if message.notification_id not in showable:
            message.content = {}
    return visit.show("sandbox.html", page=page, user_id=query.get("user_id", ""))
