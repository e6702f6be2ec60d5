"""A signed-in request to the console, and the table of the screens that handle one."""

from collections.abc import Awaitable, Callable
from typing import Any, get_args

from msgspec import Struct
from starlette.requests import Request
from starlette.responses import Response

from tidings.api.console import markup
from tidings.api.console.forms import Fields
from tidings.api.console.sessions import NOTICE
from tidings.api.routes import ROUTES
from tidings.api.routing import ApiCall
from tidings.model.caller import Scope
from tidings.model.codec import from_plain
from tidings.model.features.keys import Bearer
from tidings.service import Tidings

_OPERATIONS = {route.handler.__name__: route for route in ROUTES}


class Visit(Struct):
    """One request of someone who is signed in."""

    tidings: Tidings
    request: Request
    caller: Bearer
    nonce: str
    fields: Fields
    """The fields of the query, or of the form that was posted."""

    async def perform(self, operation: str, **arguments: Any) -> Any:
        """Calls the API's route of that name as the signed-in key. `body` and `query` are plain values."""
        route = _OPERATIONS[operation]
        for name, kind in (("body", route.body), ("query", route.query)):
            if kind:
                arguments[name] = from_plain(arguments.get(name, {}), kind, lax=name == "query")
        return await route.perform(ApiCall(self.tidings, self.caller, {}), arguments)

    def show(self, template: str, status: int = 200, /, **values: Any) -> Response:
        is_refresh = "x-refresh" in self.request.headers
        notice = None if is_refresh else NOTICE.read(self.tidings, self.request)
        response = markup.page(
            template,
            status,
            caller={"name": self.caller.key_name, "team": self.caller.team},
            may={scope: self.caller.may(scope) for scope in get_args(Scope)},
            is_sandbox=self.tidings.config.sandbox is not None,
            csrf=self.nonce,
            notice=notice and notice.subject,
            **values,
        )
        if notice:
            NOTICE.delete_cookie(response)
        return response

    def done(self, notice: str, path: str, /, **query: object) -> Response:
        """Redirects to a page, which shows `notice` once."""
        response = markup.redirect(markup.url(path, **query))
        NOTICE.set_cookie(self.tidings, self.request, response, notice)
        return response


Handler = Callable[[Visit], Awaitable[Response]]


class Screen(Struct):
    method: str
    path: str
    scope: Scope
    handler: Handler


class Screens(list[Screen]):
    """Collects one feature's pages and form actions, as a decorator."""

    def __call__(self, method: str, path: str, scope: Scope) -> Callable[[Handler], Handler]:
        def declare(handler: Handler) -> Handler:
            self.append(Screen(method, path, scope, handler))
            return handler

        return declare
