"""LangGraph: a `BaseStore` whose items are documents in a vault."""

import asyncio
import json
import operator
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import chain, islice, takewhile
from typing import Any, TypeAlias
from urllib.parse import unquote

from aforesaid.adapters.bridge import AnyVault, Label, resolve, synchronous
from aforesaid.adapters.documents import ScopedDocuments
from aforesaid.values import checks
from aforesaid.values.errors import InvalidInputError, NotFoundError
from aforesaid.values.extras import needs
from aforesaid.values.identity import derived_id
from aforesaid.values.memory import Memory

with needs("langgraph"):
    from langgraph.store.base import (
        BaseStore,
        GetOp,
        Item,
        ListNamespacesOp,
        MatchCondition,
        Op,
        PutOp,
        Result,
        SearchItem,
        SearchOp,
    )

__all__ = ["VaultStore"]

_Namespace: TypeAlias = tuple[str, ...]

_SOURCE = "langgraph"
_ESCAPES = str.maketrans({"%": "%25", "/": "%2F", ":": "%3A", "\0": "%00"})
_ORDERINGS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}
_RANKED_FOR_A_FILTER = 1000  # A filter runs after ranking, and may drop most hits.


class VaultStore(BaseStore):
    """Items are versioned and erasable, and recall finds them from every other surface.

    This is an application's storage, so failures are raised and `delete` erases for good.
    """

    def __init__(self, vault: AnyVault, *, user: Label = None, project: Label = None) -> None:
        """Keep a graph's items in a vault.

        Args:
            vault: An open vault, from `aforesaid.open` or `open_async`.
            user: The end user, or a function of the namespace: `lambda namespace: namespace[1]`.
            project: The project, or such a function.
        """
        self._vault, self._user, self._project = synchronous(vault, _SOURCE), user, project

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """As in LangGraph's own stores, a batch's reads do not see its writes."""
        ops = list(ops)
        results = [None if isinstance(op, PutOp) else self._read(op) for op in ops]
        for put in {(op.namespace, op.key): op for op in ops if isinstance(op, PutOp)}.values():
            self._write(put)
        return results

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await asyncio.to_thread(self.batch, list(ops))

    def _read(self, op: GetOp | SearchOp | ListNamespacesOp) -> Result:
        if isinstance(op, GetOp):
            found = self._documents(op.namespace).get(_key(op.namespace, op.key))
            return Item(**_fields(found)) if found else None
        return self._search(op) if isinstance(op, SearchOp) else self._namespaces(op)

    def _write(self, op: PutOp) -> None:
        documents, key = self._documents(op.namespace), _key(op.namespace, op.key)
        if op.value is not None:
            depths = range(0 if op.index is False else len(op.namespace) + 1)
            marks = dict(_mark(documents, op.namespace[:depth]) for depth in depths)
            documents.put(key, _encoded(op.value), origin="machine", metadata=marks)
        elif found := documents.get(key):
            with suppress(NotFoundError):
                self._vault.forget(found.id, **documents.scope)

    def _search(self, op: SearchOp) -> list[SearchItem]:
        """Matches of the query come first, and then all else, as with items that have no vector."""
        documents, end = self._documents(op.namespace_prefix), op.offset + op.limit
        scores = {}
        ranked: list[Memory] = []
        if op.query and end:
            hits = self._vault.search(
                op.query,
                limit=max(end, _RANKED_FOR_A_FILTER) if op.filter else end,
                kind="document",
                metadata=dict([_mark(documents, op.namespace_prefix)]),
                **documents.scope,
            )
            scores, ranked = {h.memory.id: h.score for h in hits}, [h.memory for h in hits]
        page = {} if op.filter else {"page": min(max(end, 1), checks.MAX_PAGE)}
        rest = (
            m for m in documents.under(_folder(op.namespace_prefix), **page) if m.id not in scores
        )
        items = (SearchItem(**_fields(m), score=scores.get(m.id)) for m in chain(ranked, rest))
        wanted = (item for item in items if _passes(item.value, op.filter or {}))
        return list(islice(wanted, op.offset, end))

    def _namespaces(self, op: ListNamespacesOp) -> list[_Namespace]:
        conditions = op.match_conditions or ()
        prefix = next((c.path for c in conditions if c.match_type == "prefix"), ())
        known = tuple(takewhile(lambda label: label != "*", prefix))
        found = {_address(memory)[0] for memory in self._documents(known).under(_folder(known))}
        matching = {ns[: op.max_depth] for ns in found if all(_fits(ns, c) for c in conditions)}
        return sorted(matching)[op.offset : op.offset + op.limit]

    def _documents(self, namespace: _Namespace) -> ScopedDocuments:
        user = resolve(self._user, namespace, "user")
        return ScopedDocuments(
            self._vault, _SOURCE, user, resolve(self._project, namespace, "project")
        )


def _folder(namespace: _Namespace) -> str:
    return "".join(f"{label.translate(_ESCAPES)}/" for label in ("store", *namespace))


def _key(namespace: _Namespace, key: str) -> str:
    return f"{_folder(namespace)}:{key.translate(_ESCAPES)}"


def _address(memory: Memory) -> tuple[_Namespace, str]:
    _, *labels, key = (memory.key or "").split("/")
    return tuple(map(unquote, labels)), unquote(key.removeprefix(":"))


def _mark(documents: ScopedDocuments, prefix: _Namespace) -> tuple[str, str]:
    """The metadata entry by which a search keeps to a namespace."""
    return f"namespace{len(prefix)}", derived_id(documents.project, prefix)


def _encoded(value: Mapping[str, Any]) -> str:
    try:
        return json.dumps(dict(value), ensure_ascii=False, allow_nan=False)
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidInputError(f"A store's value must be JSON: {error}.") from error


def _fields(memory: Memory) -> dict[str, Any]:
    namespace, key = _address(memory)
    try:
        value = json.loads(memory.text)
    except ValueError:
        value = None
    return {
        "namespace": namespace,
        "key": key,
        # A person may have edited the document into prose.
        "value": value if isinstance(value, dict) else {"text": memory.text},
        "created_at": memory.stored_at,
        "updated_at": memory.updated_at,
    }


def _fits(namespace: _Namespace, condition: MatchCondition) -> bool:
    size = len(condition.path)
    labels = namespace[:size] if condition.match_type == "prefix" else namespace[-size:]
    pairs = zip(labels, condition.path, strict=False)
    return len(namespace) >= size and all(wanted in ("*", label) for label, wanted in pairs)


def _passes(value: Any, wanted: Any) -> bool:
    if isinstance(wanted, list | tuple):
        return (
            isinstance(value, list)
            and len(value) == len(wanted)
            and all(map(_passes, value, wanted))
        )
    if not isinstance(wanted, dict):
        return bool(value == wanted)
    if any(name.startswith("$") for name in wanted):
        return all(_comparisons(value, wanted))
    return isinstance(value, dict) and all(_passes(value.get(k), v) for k, v in wanted.items())


def _comparisons(value: Any, operands: dict[str, Any]) -> Iterator[bool]:
    for name, operand in operands.items():
        if checks.choice(name, "operator", ["$eq", "$ne", *_ORDERINGS]) in ("$eq", "$ne"):
            yield (value == operand) == (name == "$eq")
            continue
        try:
            yield _ORDERINGS[name](float(value), float(operand))
        except (TypeError, ValueError):
            both_text = isinstance(value, str) and isinstance(operand, str)
            yield both_text and _ORDERINGS[name](value, operand)
