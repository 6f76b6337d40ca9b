"""The OpenAPI document: FastAPI's for its own routes, and ours for the table of operations."""

import inspect
import re
from functools import cache
from types import NoneType
from typing import Any, Union, get_origin, is_typeddict

from fastapi import FastAPI
from pydantic import ConfigDict, TypeAdapter
from pydantic.json_schema import JsonSchemaMode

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
_TEXT = {"type": "string"}
_CONFIG = ConfigDict(
    json_schema_serialization_defaults_required=True,
    use_attribute_docstrings=True,
)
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

    def of(
        self, annotation: Any, *, nullable: bool = True, mode: JsonSchemaMode = "serialization"
    ) -> Json:
        options = [option for option in options_of(annotation) if nullable or option != NoneType]
        if is_typeddict(options[0]):  # Pydantic takes these only from Python 3.12 on.
            hints = hints_of(options[0]).items()
            record = _object({name: self.of(hint, mode=mode) for name, hint in hints}, [])
            return {"anyOf": [record, {"type": "null"}]} if NoneType in options else record
        # Inside a list, a dataclass takes our configuration and is referred to by name.
        adapter = TypeAdapter(list[Union[*options]], config=_CONFIG)  # type: ignore[valid-type]
        whole = adapter.json_schema(mode=mode, ref_template=_reference("{model}")["$ref"])
        for name, record in whole.get("$defs", {}).items():
            # An answer has every field. In a record that is also sent, the defaults apply.
            if mode == "validation" or name not in self._named:
                self._named[name] = record
        schema: Json = whole["items"]
        return schema

    def of_parameter(self, parameter: Parameter, *, nullable: bool = True) -> Json:
        if parameter.name == "messages":
            return {"type": "array", "items": _reference("Message")}
        schema = self.of(parameter.annotation, nullable=nullable, mode="validation")
        if isinstance(parameter.default, str | int):
            return schema | {"default": parameter.default}
        return schema


def _describe(operation: Operation, schemas: _Schemas) -> Json:
    prose, _, listed = (inspect.getdoc(operation.function) or "").partition("\n\nArgs:")
    summary, _, details = prose.partition("\n\n")
    meanings = dict(re.findall(r"\n {4}(\w+): (.*)", re.sub(r"\n {5,}", " ", listed)))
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
        meaning = {"description": meanings[name]} if name in meanings else {}
        if name == "id" and operation.has_id_in_path:
            place = {"in": "path", "required": True, "schema": _TEXT}
            described["parameters"].append({"name": name, **place, **meaning})
        elif operation.has_json_body:
            fields[name] = schemas.of_parameter(parameter) | meaning
        else:
            schema: Json = {"schema": schemas.of_parameter(parameter, nullable=False)}
            place = {"content": {_JSON: schema}} if name == "metadata" else schema
            described["parameters"].append(
                {"name": name, "in": "query", "required": parameter.required, **place, **meaning}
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
    schema = _TEXT | ({} if media_type.startswith("text/") else {"format": "binary"})
    return _content("The file.", media_type.partition(";")[0], schema)


def _content(description: str, media_type: str, schema: Json) -> Json:
    return {"description": description, "content": {media_type: {"schema": schema}}}


def _object(properties: Json, required: list[str]) -> Json:
    return {"type": "object", "properties": properties, "required": required}


def _reference(name: str) -> Json:
    return {"$ref": f"#/components/schemas/{name}"}
