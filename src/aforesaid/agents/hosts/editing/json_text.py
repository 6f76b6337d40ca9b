"""Edit JSON, with or without comments (up to JSON5), by rewriting only the values that change.

Parsers for these dialects give values but lose the layout, and people care about their layout.
"""

import json
import re
from dataclasses import dataclass, field
from typing import Any

_MAX_DEPTH = 100  # Above any real settings file, and below Python's recursion limit.
_BLANK = re.compile(r"(?:\s+|//[^\n]*|/\*.*?\*/)*+", re.DOTALL)
_STRING = re.compile(r""""(?:[^"\\\n]++|\\.)*+"|'(?:[^'\\\n]++|\\.)*+'""", re.DOTALL)
_NAME = re.compile(r"[\w$]+")
_LITERAL = re.compile(
    r"true|false|null|[+-]?(?:0[xX][\da-fA-F]+|Infinity|NaN|[\d.]+(?:[eE][+-]?\d+)?)"
)
_ESCAPE = re.compile(r"\\(?:u([\da-fA-F]{4})|x([\da-fA-F]{2})|(.))", re.DOTALL)
_ESCAPED = dict(zip("bfnrtv0\n", [*"\b\f\n\r\t\v\0", ""], strict=True))
_PLAIN_JSON = json.JSONDecoder(parse_constant=str)
_WORDS = {"true": True, "false": False, "null": None}


@dataclass(slots=True)
class _Node:
    value: Any
    start: int
    end: int
    children: list["_Node"] = field(default_factory=list)
    """Known only in a node that comes from `_container`."""
    key: str | None = None
    entry_start: int = 0
    """Where its key starts; for an item of a list, where it does."""
    comma: int | None = None


def loads(text: str) -> Any:
    """The value of a document. Raises `json.JSONDecodeError`."""
    return _parse(text).value


def update(text: str, value: Any) -> str:
    """The document, changed as little as it takes to hold a new value."""
    indent = re.search(r"^[ \t]+(?=[^\s*])", text, re.MULTILINE)
    unit = indent[0] if indent else "  "
    while (root := _parse(text)).value != value:
        text = _edit_once(text, root, value, unit)
    return text


def _parse(text: str) -> _Node:
    root = _value(text, _skip(text, 0), 0)
    if (end := _skip(text, root.end)) < len(text):
        raise json.JSONDecodeError("Extra data", text, end)
    return root


def _skip(text: str, position: int) -> int:
    blank = _BLANK.match(text, position)
    return blank.end() if blank else position


def _value(text: str, start: int, depth: int) -> _Node:
    if text.startswith(("{", "["), start):
        if depth == _MAX_DEPTH:
            raise json.JSONDecodeError(f"Nested more than {_MAX_DEPTH} deep", text, start)
        try:  # Settings can run to megabytes, and most of that is plain JSON which stays as it is.
            value, end = _PLAIN_JSON.raw_decode(text, start)
        except (ValueError, RecursionError):
            return _container(text, start, depth + 1)
        return _Node(value, start, end)
    if string := _STRING.match(text, start):
        return _Node(_unquote(string[0]), start, string.end())
    if literal := _LITERAL.match(text, start):
        word = literal[0]
        return _Node(_WORDS[word] if word in _WORDS else _number(word), start, literal.end())
    raise json.JSONDecodeError("Expecting value", text, start)


def _container(text: str, start: int, depth: int) -> _Node:
    closer = "}" if text[start] == "{" else "]"
    children: list[_Node] = []
    position = _skip(text, start + 1)
    while not text.startswith(closer, position):
        if children and children[-1].comma is None:
            raise json.JSONDecodeError(f"Expecting ',' or '{closer}'", text, position)
        key, value_start = _key(text, position) if closer == "}" else (None, position)
        node = _value(text, value_start, depth)
        node.key, node.entry_start = key, position
        position = _skip(text, node.end)
        if text.startswith(",", position):
            node.comma, position = position, _skip(text, position + 1)
        children.append(node)
    if closer == "]":
        return _Node([node.value for node in children], start, position + 1, children)
    return _Node({node.key: node.value for node in children}, start, position + 1, children)


def _key(text: str, start: int) -> tuple[str, int]:
    name = _STRING.match(text, start) or _NAME.match(text, start)
    if name is None or not text.startswith(":", colon := _skip(text, name.end())):
        raise json.JSONDecodeError("Expecting a name and ':'", text, start)
    return _unquote(name[0]) if name.re is _STRING else name[0], _skip(text, colon + 1)


def _unquote(quoted: str) -> str:
    def unescape(match: re.Match[str]) -> str:
        code = match[1] or match[2]
        return chr(int(code, 16)) if code else _ESCAPED.get(match[3], match[3])

    halves = _ESCAPE.sub(unescape, quoted[1:-1])
    return halves.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")


def _number(word: str) -> object:
    """A number in JSON's own spelling. Any other stands for itself, as we never change one."""
    try:
        return word if "NaN" in word else json.loads(word)
    except ValueError:
        return word


def _edit_once(text: str, node: _Node, value: Any, unit: str) -> str:
    """Make one change that brings a node closer to a value."""
    if isinstance(node.value, dict | list):
        node = _container(text, node.start, 0)
    if isinstance(node.value, dict) and isinstance(value, dict):
        members = {child.key: child for child in node.children}
        for key, child in members.items():
            if key not in value:
                return _remove(text, node, child)
            if child.value != value[key]:
                return _edit_once(text, child, value[key], unit)
        key = next(key for key in value if key not in members)
        return _append(text, node, f"{_dump(key, unit)}: {_dump(value[key], unit)}", unit)
    if isinstance(node.value, list) and isinstance(value, list):
        return _edit_list_once(text, node, value, unit)
    rendered = _dump(value, unit).replace("\n", "\n" + _margin(text, node.start))
    return text[: node.start] + rendered + text[node.end :]


def _edit_list_once(text: str, node: _Node, items: list[Any], unit: str) -> str:
    for index, child in enumerate(node.children):
        if index == len(items):
            return _remove(text, node, child)
        if child.value != items[index]:
            if len(items) < len(node.value) and items[index] in node.value[index + 1 :]:
                return _remove(text, node, child)
            return _edit_once(text, child, items[index], unit)
    return _append(text, node, _dump(items[len(node.children)], unit), unit)


def _append(text: str, parent: _Node, entry: str, unit: str) -> str:
    closer = parent.end - 1
    last = parent.children[-1] if parent.children else None
    comma = "," if last and last.comma is not None else ""
    content_end = len(text[:closer].rstrip())
    if last and "\n" not in text[parent.start : closer]:
        inline = re.sub(r"\n\s*", "", re.sub(r",\n\s*", ", ", entry))
        text = f"{text[:content_end]} {inline}{comma}{text[content_end:]}"
    else:
        outer = _margin(text, parent.start)
        margin = _margin(text, last.entry_start) if last else outer + unit
        before_closer = (
            text[content_end:closer] if "\n" in text[content_end:closer] else f"\n{outer}"
        )
        lines = f"\n{entry}".replace("\n", f"\n{margin}")
        text = text[:content_end] + lines + comma + before_closer + text[closer:]
    return f"{text[: last.end]},{text[last.end :]}" if last and not comma else text


def _remove(text: str, parent: _Node, child: _Node) -> str:
    start = len(text[: child.entry_start].rstrip())
    rest = text[child.end :]
    if child.comma is not None:
        rest = text[child.end : child.comma] + text[child.comma + 1 :]
    if "\n" in text[start : child.entry_start] and not rest.lstrip(" \t").startswith("\n"):
        start = child.entry_start  # Keep the line break: it may be ending a comment.
    head = text[:start]
    if len(parent.children) == 1:
        if not head[parent.start + 1 :].strip() and rest.lstrip().startswith(("}", "]")):
            return head.rstrip() + rest.lstrip()
    elif child.comma is None and (comma := parent.children[-2].comma) is not None:
        head = head[:comma] + head[comma + 1 :]
    return head + rest


def _margin(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip())]


def _dump(value: Any, unit: str) -> str:
    return json.dumps(value, indent=unit, ensure_ascii=False)
