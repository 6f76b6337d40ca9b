"""Conversations in which edits and regenerated answers form a tree."""

from collections.abc import Mapping


def path_to(leaf: str, parents: Mapping[str, str]) -> list[str]:
    """The ids from the root down to `leaf`. A cycle or a missing parent ends the walk."""
    path: dict[str, None] = {}
    while leaf in parents and leaf not in path:
        path[leaf] = None
        leaf = parents[leaf]
    return list(reversed(path))


def newest_leaf(parents: Mapping[str, str], seconds: Mapping[str, float]) -> str:
    """The childless id with the latest time; of several, the one that is listed last."""
    leaves = parents.keys() - parents.values() or parents.keys()
    candidates = (node for node in reversed(list(parents)) if node in leaves)
    return max(candidates, key=lambda node: seconds.get(node, 0), default="")
