"""The API reference, drawn from the OpenAPI document."""

import json
from functools import cache
from typing import Any

from starlette.responses import Response

from tidings.api import openapi
from tidings.api.console.visit import Screens, Visit
from tidings.api.routes import ROUTES

Schema = dict[str, Any]

screen = Screens()


@screen("GET", "/reference", "read")
async def reference(visit: Visit) -> Response:
    return visit.show("reference.html", **_reference())


@cache
def _reference() -> dict[str, Any]:
    document = openapi.document(ROUTES)
    groups: dict[str, list[dict[str, Any]]] = {}
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            groups.setdefault(operation["tags"][0], []).append(_operation(method, path, operation))
    schemas = [
        {"name": name, "description": schema.get("description"), "fields": _fields(schema)}
        for name, schema in sorted(document["components"]["schemas"].items())
    ]
    return {"version": document["info"]["version"], "groups": list(groups.items()), "schemas": schemas}


def _operation(method: str, path: str, operation: Schema) -> dict[str, Any]:
    status, answer = next(iter(operation["responses"].items()))
    return {
        "method": method.upper(),
        "path": path,
        "summary": operation["summary"],
        "description": operation["description"],
        "parameters": [_field(p["name"], p["schema"], "required" in p) for p in operation["parameters"]],
        "body": _content(operation.get("requestBody", {})),
        "status": status,
        "answer": _content(answer),
    }


def _content(message: Schema) -> list[str]:
    return [word for each in message.get("content", {}).values() for word in _type(each["schema"])]


def _fields(schema: Schema) -> list[dict[str, Any]]:
    required = schema.get("required", ())
    return [_field(name, each, name in required) for name, each in schema.get("properties", {}).items()]


def _field(name: str, schema: Schema, required: bool) -> dict[str, Any]:
    return {"name": name, "type": _type(schema), "required": required, "note": schema.get("description")}


def _type(schema: Schema) -> list[str]:
    """Returns a schema's type as words. A word that starts with # names another schema."""
    if "$ref" in schema:
        return ["#" + schema["$ref"].rpartition("/")[2]]
    if "anyOf" in schema:
        return [word for each in schema["anyOf"] for word in ("or", *_type(each))][1:]
    if "enum" in schema:
        return [" | ".join(map(json.dumps, schema["enum"]))]
    for key, phrase in (("items", "list of"), ("additionalProperties", "map of")):
        if isinstance(inner := schema.get(key), dict):
            return [phrase, *_type(inner)]
    kind = schema.get("format") or schema.get("type", "any")
    return [" or ".join(kind) if isinstance(kind, list) else kind]
