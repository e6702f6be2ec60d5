"""Pauses and resumes providers."""

from starlette.responses import Response

from tidings.api.console.visit import Screens, Visit

screen = Screens()


@screen("POST", "/providers/pause", "admin")
async def pause_provider(visit: Visit) -> Response:
    provider = await visit.perform("pause_provider", name=visit.fields["name"])
    return visit.done(f"Paused {provider.name}. The next provider takes over, or its work waits.", "")


@screen("POST", "/providers/resume", "admin")
async def resume_provider(visit: Visit) -> Response:
    provider = await visit.perform("resume_provider", name=visit.fields["name"])
    return visit.done(f"Resumed {provider.name}.", "")
