"""The public surface, as a list of words for each function, class, command, route and tool.

A word is something that a caller may rely on, such as a parameter or a field. One that starts with
`!` is something that a caller must give.
"""

import dataclasses
import importlib
import inspect
import logging
import typing

import click

import aforesaid
from aforesaid.cli import cli
from tests.support.connector import rpc
from tests.support.server import running_server

_ADAPTERS = "anthropic claude_agent_sdk langchain langgraph openai_agents pydantic_ai"
_MODULES = [
    "aforesaid",
    "aforesaid.adapters",
    *(f"aforesaid.adapters.{name}" for name in _ADAPTERS.split()),
]


def describe(home):
    """The surface of the installed package."""
    with running_server(home, embedding="off") as server, server.http(key := server.key()) as http:
        tools = rpc(http, key).json()["result"]["tools"]
        found = [
            *_python(server.vault()),
            *_commands("aforesaid", cli),
            *_routes(server.server.app.routes),
            *_operations(http.get("/openapi.json").json()),
            *((f"tool {tool['name']}", _fields(tool["inputSchema"], {})) for tool in tools),
            ("loggers", _loggers()),
        ]
    return {name: sorted(set(words)) for name, words in sorted(found, key=lambda pair: pair[0])}


def breaks(released, current):
    """What a program that was written against `released` could trip over."""
    found = []
    for name, words in released.items():
        if name not in current:
            found.append(f"{name} is gone")
            continue
        found += [f"{name} lost {w}" for w in words if w[0] != "!" and w not in current[name]]
        found += [
            f"{name} now needs {w[1:]}" for w in current[name] if w[0] == "!" and w not in words
        ]
    return found


def _python(vault):
    for module in map(importlib.import_module, _MODULES):
        for name in module.__all__:
            yield from _member(f"{module.__name__}.{name}", getattr(module, name))
    awaited = aforesaid.AsyncVault(vault)
    vault.remember("The staging database listens on port 6543.", pinned=True)
    vault.recall("Which port?")
    # These classes have no public name, so they go by the way to them.
    for name, value in {
        "Vault.admin": vault.admin,
        "Vault.documents": vault.documents,
        "AsyncVault.admin": awaited.admin,
        "AsyncVault.documents": awaited.documents,
        "Status.index": vault.admin.status().index,
        "Injection.items[]": vault.injections()[0].items[0],
        "Policy.pauses[]": vault.admin.pause().pauses[0],
    }.items():
        yield from _attributes(f"aforesaid.{name}", type(value))


def _member(name, value):
    if typing.is_typeddict(value):
        yield name, [*value.__annotations__, *(f"!{key}" for key in value.__required_keys__)]
    elif inspect.isclass(value):
        yield from _attributes(name, value)
        yield f"{name} is", [base.__name__ for base in value.__mro__[1:] if _is_known(base)]
        if inspect.isfunction(value.__init__) and value is not aforesaid.Vault:  # `open` makes it.
            yield f"{name}()", _parameters(value.__init__)
    elif inspect.isroutine(value):
        yield f"{name}()", _parameters(value)
    else:
        yield name, []


def _is_known(cls):
    return cls.__module__ == "builtins" or cls.__name__ in aforesaid.__all__


def _attributes(name, cls):
    ours = [base for base in cls.__mro__ if base.__module__.startswith("aforesaid")]
    names = {
        one
        for base in ours
        for one in vars(base)
        if one[0] != "_" or one.endswith(("enter__", "exit__"))
    }
    names |= (
        {one.name for one in dataclasses.fields(cls)} if dataclasses.is_dataclass(cls) else set()
    )
    names = {one for one in names if not one.startswith("model_")}  # Pydantic adds these.
    yield name, names
    for attribute in names:
        if attribute[0] != "_" and inspect.isroutine(method := getattr(cls, attribute, None)):
            yield f"{name}.{attribute}()", _parameters(method)


def _parameters(function):
    words = ["async"] if inspect.iscoroutinefunction(function) else []
    given = [one for one in inspect.signature(function).parameters.values() if one.name != "self"]
    for place, one in enumerate(given):
        if one.kind is one.VAR_KEYWORD:
            hint = one.annotation
            if isinstance(hint, str):
                hint = eval(hint, inspect.unwrap(function).__globals__)
            is_typed = typing.get_origin(hint) is typing.Unpack
            words += typing.get_args(hint)[0].__annotations__ if is_typed else ["**"]
        elif one.kind is one.VAR_POSITIONAL:
            words.append("*")
        else:
            words.append(one.name)
            words += [f"{place}:{one.name}"] * (one.kind is not one.KEYWORD_ONLY)
            words += [f"!{one.name}"] * (one.default is one.empty)
    return words


def _commands(name, command):
    words, context = [], click.Context(command)
    arguments = [one for one in command.params if isinstance(one, click.Argument)]
    for one in command.params:
        spellings = (
            [f"<{arguments.index(one)}>"] if one in arguments else one.opts + one.secondary_opts
        )
        words += spellings + [f"!{spellings[0]}"] * one.required
        words += [f"{spellings[0]}={choice}" for choice in getattr(one.type, "choices", ())]
        words += [f"${one.envvar}"] if one.envvar else []
    yield f"$ {name}", words
    if isinstance(command, click.Group):
        for child in command.list_commands(context):
            yield from _commands(f"{name} {child}", command.get_command(context, child))


def _routes(routes):
    """Those that the OpenAPI document leaves out too: OAuth, MCP, the proxy and the web page."""
    for route in routes:
        if path := getattr(route, "path", None):
            for method in set(getattr(route, "methods", None) or ["ANY"]) - {"HEAD"}:
                yield f"route {method} {path}", []


def _operations(document):
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            name, words = f"{method.upper()} {path}", []
            for one in operation.get("parameters", ()):
                words += [f"?{one['name']}"] + [f"!?{one['name']}"] * one.get("required", False)
            for body in operation.get("requestBody", {}).get("content", {}).values():
                words += _fields(body.get("schema", {}), document)
            yield f"request {name}", words
            replies = operation["responses"].get("200", {}).get("content", {}).values()
            fields = [word for one in replies for word in _fields(one.get("schema", {}), document)]
            yield f"reply {name}", [word for word in fields if word[0] != "!"]


def _fields(schema, document):
    if "$ref" in schema:
        schema = document["components"]["schemas"][schema["$ref"].rpartition("/")[2]]
    inner = [*schema.get("anyOf", ()), *([schema["items"]] if "items" in schema else [])]
    if page := schema.get("properties", {}).get("items"):
        inner.append(page)
    return [
        *schema.get("properties", ()),
        *(f"!{name}" for name in schema.get("required", ())),
        *(word for one in inner for word in _fields(one, document)),
    ]


def _loggers():
    made = logging.root.manager.loggerDict.items()
    return [n for n, one in made if n.startswith("aforesaid") and isinstance(one, logging.Logger)]
