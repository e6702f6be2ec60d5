"""Finds a user, a notification or a campaign."""

from starlette.responses import Response

from tidings.api.console import markup
from tidings.api.console.visit import Screens, Visit
from tidings.model.errors import InvalidError

_LONGEST_SEARCH = 4096

screen = Screens()


@screen("GET", "/search", "read")
async def search(visit: Visit) -> Response:
    text = visit.fields["q"].strip()
    if not text:
        return markup.redirect(markup.url("/notifications"))
    if len(text) > _LONGEST_SEARCH:
        raise InvalidError(None, f"Search for at most {_LONGEST_SEARCH:,} characters.")
    matches = await visit.tidings.search.find(text)
    blocks = (await visit.perform("list_blocks", query={"address": text})).items
    if len(matches.users) == 1 and not (matches.notifications or matches.campaign_ids):
        return markup.redirect(markup.url("/user", id=matches.users[0].id))
    campaigns = [await visit.perform("get_campaign", id=each) for each in matches.campaign_ids]
    return visit.show("search.html", q=text, matches=matches, blocks=blocks, campaigns=campaigns)
