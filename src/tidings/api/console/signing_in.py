"""Signs in with an API key or a link, which starts a session, and signs out."""

import re

from starlette.requests import Request
from starlette.responses import Response

from tidings.api.console import markup
from tidings.api.console.forms import posted
from tidings.api.console.sessions import ROOT, SESSION, SIGN_IN_FORM, SIGN_IN_LINK, new_nonce
from tidings.model.errors import TidingsError
from tidings.service import Tidings

_FORM_BYTES = 8 * 1024
_OWN_PAGE = re.compile(rf"{ROOT}(/(?!enter)[a-z-]+)*(\?[!-~]*)?")


def ask(request: Request) -> Response:
    """Sends a stranger to sign in, and afterwards to the page that they wanted."""
    wanted = f"{request.scope['path']}?{request.scope['query_string'].decode('latin-1')}".rstrip("?")
    return markup.redirect(markup.url("/sign-in", next=request.method == "GET" and wanted != ROOT and wanted))


async def with_key(tidings: Tidings, request: Request) -> Response:
    if request.method != "POST":
        return _form(tidings, request)
    try:
        form = SIGN_IN_FORM.read(tidings, request)
        fields = await posted(request, form.nonce if form else None, _FORM_BYTES)
        caller = await tidings.keys.authenticate(fields["key"].strip())
        if caller is None:
            raise TidingsError("unauthorized", "This API key is not known, or was revoked.", status=403)
        caller.require("read", "The console")
    except TidingsError as refusal:
        return _form(tidings, request, refusal.status, refusal.detail)
    return _start_session(tidings, request, caller.key_id)


async def with_link(tidings: Tidings, request: Request) -> Response:
    link = SIGN_IN_LINK.check(tidings, request.query_params.get("token", ""))
    if link and await tidings.keys.revoke_session(link.nonce, link.expires_at):
        return _start_session(tidings, request, link.subject)
    if SESSION.read(tidings, request):
        return markup.redirect(ROOT)
    return _form(tidings, request, 403, "This link was used or has expired. Sign in with an API key.")


async def leave(tidings: Tidings, request: Request) -> Response:
    response = ask(request)
    if session := SESSION.read(tidings, request):
        await posted(request, session.nonce, _FORM_BYTES)
        await tidings.keys.revoke_session(session.nonce, session.expires_at)
        SESSION.delete_cookie(response)
    return response


def _wanted(request: Request) -> str | None:
    wanted = request.query_params.get("next", "")
    return wanted if _OWN_PAGE.fullmatch(wanted) else None


def _form(tidings: Tidings, request: Request, status: int = 200, error: str | None = None) -> Response:
    earlier = SIGN_IN_FORM.read(tidings, request)
    nonce = earlier.nonce if earlier else new_nonce()
    response = markup.page("sign_in.html", status, csrf=nonce, error=error, next=_wanted(request))
    SIGN_IN_FORM.set_cookie(tidings, request, response, "", nonce)
    return response


def _start_session(tidings: Tidings, request: Request, key_id: str) -> Response:
    response = markup.redirect(_wanted(request) or ROOT)
    SESSION.set_cookie(tidings, request, response, key_id)
    return response
