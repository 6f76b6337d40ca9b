"""The OpenAPI document: FastAPI's for its own routes, and ours for the table of operations."""

import inspect
from collections.abc import Mapping
from dataclasses import is_dataclass
from datetime import date, datetime
from functools import cache
from types import NoneType
from typing import Any, Literal, get_args, get_origin, is_typeddict

from fastapi import FastAPI

from aforesaid.api.remote.arguments import hints_of, options_of
from aforesaid.api.remote.codes import CODES
from aforesaid.api.remote.operations import IDENTITY_PATH, OPERATIONS, PREFIX, Operation, Parameter
from aforesaid.api.remote.values import cursor_of
from aforesaid.server.frame import Server
from aforesaid.server.rest import Identity
from aforesaid.server.routing import keyed_router
from aforesaid.values.memory import Hit, Hits

Json = dict[str, Any]

_KEYLESS = ("/health", "/ready")
_JSON = "application/json"
_SIMPLE: dict[Any, Json] = {
    Any: {},
    NoneType: {"type": "null"},
    str: {"type": "string"},
    int: {"type": "integer"},
    float: {"type": "number"},
    bool: {"type": "boolean"},
    datetime: {"type": "string", "format": "date-time"},
    date: {"type": "string", "format": "date"},
}
_MESSAGE = {
    "type": "object",
    "required": ["role"],
    "properties": {
        "role": {"type": "string", "examples": ["user", "assistant"]},
        "content": {"type": ["string", "array", "null"]},
        "name": {"type": ["string", "null"]},
        "origin": {"enum": ["person", "model", "machine", None]},
        "turn": {"type": ["string", "null"]},
        "said_at": {"type": ["string", "null"], "format": "date-time"},
        "metadata": {"type": ["object", "null"]},
    },
}
_ERROR = {
    "type": "object",
    "required": ["error", "code"],
    "properties": {
        "error": {"type": "string", "description": "What failed, and what to do."},
        "code": {"enum": [*CODES, "no_such_route"]},
    },
}


def install(server: Server) -> None:
    """Add `/openapi.json`. The document is made when it is first asked for."""
    router = keyed_router(server, "api", "Operation")
    made = cache(lambda: document(server.app))

    @router.get("/openapi.json")
    def openapi() -> Json:
        """This document."""
        return made()

    server.app.include_router(router)


def document(app: FastAPI) -> Json:
    """The description of every route of the API."""
    whole = app.openapi()
    components = whole.setdefault("components", {})
    components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    named = components.setdefault("schemas", {})
    for unused in ("HTTPValidationError", "ValidationError"):
        named.pop(unused, None)
    named |= {"Error": _ERROR, "Message": _MESSAGE}
    schemas = _Schemas(named)

    identity = {"200": _content("The server and the key.", _JSON, schemas.of(Identity))}
    paths: Json = {IDENTITY_PATH: {"get": {"operationId": "me", "responses": identity}}}
    for operation in OPERATIONS:
        described = _describe(operation, schemas)
        paths.setdefault(PREFIX + operation.path, {})[operation.method.lower()] = described
    whole["paths"] = paths | whole["paths"]
    for path, methods in whole["paths"].items():
        for described in methods.values():
            described["security"] = [] if path in _KEYLESS else [{"key": []}]
            described["responses"].pop("422", None)
            described["responses"]["default"] = _content("A refusal.", _JSON, _reference("Error"))
    return whole


class _Schemas:
    """JSON Schemas for annotations. Records are added to `named`, and referred to."""

    def __init__(self, named: Json) -> None:
        self._named = named

    def of(self, annotation: Any, *, nullable: bool = True) -> Json:
        options = [option for option in options_of(annotation) if nullable or option != NoneType]
        schemas = [self._single(option) for option in options]
        return {"anyOf": schemas} if len(schemas) > 1 else schemas[0]

    def of_parameter(self, parameter: Parameter, *, nullable: bool = True) -> Json:
        if parameter.name == "messages":
            return {"type": "array", "items": _reference("Message")}
        schema = self.of(parameter.annotation, nullable=nullable)
        if isinstance(parameter.default, str | int):
            return schema | {"default": parameter.default}
        return schema

    def _single(self, annotation: Any) -> Json:
        origin, members = get_origin(annotation), get_args(annotation)
        if origin is Literal:
            return {"type": "string", "enum": list(members)}
        if origin in (dict, Mapping):
            return {"type": "object", "additionalProperties": self.of(members[1])}
        if origin is not None:
            return {"type": "array", "items": self.of(members[0])}
        if is_dataclass(annotation) or is_typeddict(annotation):
            return self._record(annotation)
        return _SIMPLE[annotation]

    def _record(self, record: Any) -> Json:
        fields = {name: self.of(hint) for name, hint in hints_of(record).items()}
        required = []
        if is_dataclass(record) and isinstance(record, type):
            # A rule is also sent, and then its defaults apply. An answer always has every field.
            required = ["days"] if record.__name__ == "Retention" else list(fields)
        schema = _object(fields, required) | {"description": inspect.getdoc(record)}
        self._named.setdefault(record.__name__, schema)
        return _reference(record.__name__)


def _describe(operation: Operation, schemas: _Schemas) -> Json:
    summary, _, details = (inspect.getdoc(operation.function) or "").partition("\n\n")
    owner = operation.name.rpartition(".")[0]
    described: Json = {
        "operationId": operation.name.replace(".", "_").rstrip("_") + "_one" * bool(operation.only),
        "tags": [owner.capitalize() or "Memories"],
        "summary": summary,
        "description": details,
        "x-needs": list(operation.needs),
        "parameters": [],
        "responses": _responses(operation, schemas),
    }
    fields: Json = {}
    for name, parameter in operation.parameters.items():
        if name == "id" and operation.has_id_in_path:
            place = {"in": "path", "required": True, "schema": _SIMPLE[str]}
            described["parameters"].append({"name": name, **place})
        elif operation.has_json_body:
            fields[name] = schemas.of_parameter(parameter)
        else:
            schema: Json = {"schema": schemas.of_parameter(parameter, nullable=False)}
            place = {"content": {_JSON: schema}} if name == "metadata" else schema
            described["parameters"].append(
                {"name": name, "in": "query", "required": parameter.required, **place}
            )
    if fields:
        required = [name for name in fields if operation.parameters[name].required]
        schema = _object(fields, required) | {"additionalProperties": False}
        described["requestBody"] = {"required": bool(required)} | _content("", _JSON, schema)
    elif operation.takes:
        described["requestBody"] = {"required": True} | _file(operation.takes)
    return described


def _responses(operation: Operation, schemas: _Schemas) -> Json:
    returns = operation.signature.return_annotation
    if operation.gives:
        return {"200": _file(operation.gives)}
    if returns is None:
        return {"204": {"description": "Done."}}
    fields: dict[str, Any]
    if returns is Hits:
        fields = {"items": list[Hit], "degraded": str | None}
    elif returns is int:
        fields = {"count": int}
    elif get_origin(returns) is list:
        cursor = cursor_of(operation)
        fields = {"items": returns} | ({f"next_{cursor}": int | None} if cursor else {})
    else:
        return {"200": _content("The result.", _JSON, schemas.of(returns, nullable=False))}
    schema = _object({name: schemas.of(hint) for name, hint in fields.items()}, list(fields))
    return {"200": _content("The result.", _JSON, schema)}


def _file(media_type: str) -> Json:
    schema = _SIMPLE[str] | ({} if media_type.startswith("text/") else {"format": "binary"})
    return _content("The file.", media_type.partition(";")[0], schema)


def _content(description: str, media_type: str, schema: Json) -> Json:
    return {"description": description, "content": {media_type: {"schema": schema}}}


def _object(properties: Json, required: list[str]) -> Json:
    return {"type": "object", "properties": properties, "required": required}


def _reference(name: str) -> Json:
    return {"$ref": f"#/components/schemas/{name}"}
