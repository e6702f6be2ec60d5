"""Serves the inbox to browsers. The token says who the user is, so no path has a user's id."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing
from functools import cache
from importlib.resources import files

from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route
from starlette.types import Message, Receive, Scope, Send

from tidings.api.wire import refuse_method, send_json, send_problem
from tidings.engine.inbox.service import TokenHolder
from tidings.model.codec import from_plain, to_json
from tidings.model.errors import TidingsError
from tidings.model.features.inbox import InboxEvent, InboxQuery
from tidings.service import Tidings

STREAM_PATH = "/inbox/stream"

_STREAM_HEADERS = [
    (b"content-type", b"text/event-stream"),
    (b"x-accel-buffering", b"no"),  # Or nginx would hold events back.
]

Events = AsyncGenerator[list[InboxEvent], None]
Handler = Callable[[TokenHolder, Request], Awaitable[object]]


def paths(tidings: Tidings) -> list[BaseRoute]:
    inbox = tidings.inbox

    def route(method: str, path: str, handler: Handler) -> Route:
        endpoint = CORSMiddleware(
            _Endpoint(tidings, method, handler),
            allow_origins=tidings.config.inbox.origins,
            allow_methods=[method],
            allow_headers=["authorization", "last-event-id"],
            max_age=7200,
        )
        return Route(path, endpoint)

    return [
        route("GET", "/inbox/items", lambda holder, request: inbox.list(holder, _query(request))),
        route("GET", "/inbox/count", lambda holder, _: inbox.count(holder)),
        route("POST", "/inbox/read-all", lambda holder, _: inbox.mark_all_read(holder)),
        route(
            "POST",
            "/inbox/items/{item_id}/{mark}",
            lambda holder, request: inbox.mark(holder, **request.path_params),
        ),
        route("GET", STREAM_PATH, lambda holder, request: inbox.watch(holder, _last_event_id(request))),
        Route("/inbox/component.js", _component),
    ]


class _Endpoint:
    """Serves one inbox path. It answers errors itself, since a page can read them only with CORS headers."""

    def __init__(self, tidings: Tidings, method: str, handler: Handler) -> None:
        self._tidings = tidings
        self._method = method
        self._handler = handler

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_uncached(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], (b"cache-control", b"no-store")]
            await send(message)

        if scope["method"] != self._method:
            await refuse_method(send, self._method)
            return
        request = Request(scope)
        try:
            answer = await self._handler(self._tidings.inbox.holder_of(_token(request)), request)
        except TidingsError as refusal:
            await send_problem(send_uncached, refusal)
            return
        if isinstance(answer, AsyncGenerator):
            await _stream(answer, receive, send_uncached)
        else:
            await send_json(send_uncached, 200, answer)


def _token(request: Request) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return token.strip()
    # EventSource cannot set a header.
    return request.query_params.get("token", "") if request.scope["path"].endswith(STREAM_PATH) else ""


def _query(request: Request) -> InboxQuery:
    return from_plain(dict(request.query_params), InboxQuery, lax=True)


def _last_event_id(request: Request) -> str | None:
    return request.headers.get("last-event-id") or request.query_params.get("last_event_id")


async def _stream(events: Events, receive: Receive, send: Send) -> None:
    async with asyncio.TaskGroup() as tasks:
        writing = tasks.create_task(_write(events, send))
        # The disconnect message also comes once the response is complete.
        while (await receive())["type"] != "http.disconnect":
            pass
        writing.cancel()


async def _write(events: Events, send: Send) -> None:
    await send({"type": "http.response.start", "status": 200, "headers": _STREAM_HEADERS})
    async with aclosing(events):
        async for group in events:
            body = b"".join(map(_framed, group)) or b":\n\n"
            await send({"type": "http.response.body", "body": body, "more_body": True})
    await send({"type": "http.response.body"})


def _framed(event: InboxEvent) -> bytes:
    position = f"id: {event.id}\n" if event.id else ""
    return f"{position}event: {event.kind}\ndata: ".encode() + to_json(event.data) + b"\n\n"


async def _component(request: Request) -> Response:
    headers = {"access-control-allow-origin": "*", "cache-control": "public, max-age=3600"}
    return Response(_component_script(), media_type="text/javascript", headers=headers)


@cache
def _component_script() -> bytes:
    return (files(__package__) / "inbox.js").read_bytes()
