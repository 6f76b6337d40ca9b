"""Add, replace or remove one item of a YAML list, and leave the other items' text untouched."""

import json
from collections.abc import Callable

import yaml


def set_item(text: str, is_ours: Callable[[object], bool], item: object | None) -> str:
    """The document with `item` in place of those that `is_ours` picks. Raises `ValueError`."""
    try:
        root = _compose(text)
        if [value for value in map(_plain, root.value) if is_ours(value)] == [item]:
            return text
        while ours := [node for node in root.value if is_ours(_plain(node))]:
            text = _remove(text, root, ours[0])
            root = _compose(text)
        if item is not None:
            text = _append(text, root, json.dumps(item, ensure_ascii=False))
            _compose(text)
    except (yaml.YAMLError, RecursionError) as error:
        raise ValueError(" ".join(str(error).split())) from error
    return text


def _compose(text: str) -> yaml.SequenceNode:
    """Parse without constructing values, so that tags such as `!!js` do no harm."""
    root = yaml.compose(text, Loader=yaml.SafeLoader)
    if root is None or root.value == "":
        return yaml.SequenceNode("", [])
    if not isinstance(root, yaml.SequenceNode):
        raise ValueError("it should hold a list")
    return root


def _plain(node: yaml.Node) -> object:
    if isinstance(node, yaml.MappingNode):
        return {str(key.value): _plain(value) for key, value in node.value}
    if isinstance(node, yaml.SequenceNode):
        return [_plain(child) for child in node.value]
    return node.value


def _end(node: yaml.Node) -> int:
    """Where a node's own text ends. A block's end mark lies past any comments that follow it."""
    if isinstance(node, yaml.CollectionNode) and not node.flow_style:
        last = node.value[-1]
        return _end(last[1] if isinstance(node, yaml.MappingNode) else last)
    return int(node.end_mark.index)


def _append(text: str, root: yaml.SequenceNode, item: str) -> str:
    if root.flow_style and root.value:
        end = _end(root.value[-1])
        return f"{text[:end]}, {item}{text[end:]}"
    if root.flow_style:
        text = text[: root.start_mark.index] + text[_end(root) :].removeprefix("\n")
    end = root.end_mark.index if root.value else len(text)
    head = text[:end] + ("\n" if text[:end] and not text[:end].endswith("\n") else "")
    margin = " " * root.start_mark.column if root.value else ""
    return f"{head}{margin}- {item}\n{text[end:]}"


def _remove(text: str, root: yaml.SequenceNode, node: yaml.Node) -> str:
    start, end = node.start_mark.index, _end(node)
    index = root.value.index(node)
    if not root.flow_style:
        line_start = text.rfind("\n", 0, text.rfind("-", 0, start)) + 1
        empty_list = "[]\n" if len(root.value) == 1 else ""
        return text[:line_start] + empty_list + text[end:].partition("\n")[2]
    if index > 0:
        return text[: _end(root.value[index - 1])] + text[end:]
    return text[:start] + text[end:].lstrip().removeprefix(",")
