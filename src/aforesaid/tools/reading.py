"""The tools that only read. `search` and `fetch` have the names and shapes that ChatGPT needs."""

from datetime import date
from typing import Literal

from pydantic import AliasChoices, Field
from pydantic.json_schema import SkipJsonSchema

from aforesaid.engine.inject import BYTES_PER_TOKEN
from aforesaid.engine.notes.profile import BUDGET_TOKENS
from aforesaid.tools.entries import citation, details, entry
from aforesaid.tools.tool import Id, Reach, Reply, Tool
from aforesaid.values.filters import Filters
from aforesaid.values.memory import NOTE_KINDS, NoteKind

# About 5,000 tokens. Hosts cut or refuse a tool's result at a few times that.
_PAGE_CHARS = 20_000
_MAX_CITED = 10  # A note may cite a thousand, which would fill the model's context.


class Search(Tool):
    """Search the user's earlier conversations and saved notes, by meaning and by keyword.

    Returns the nearest matches, best first, even if none is relevant, so judge each by its text.
    """

    name = "search"
    title = "Search memory"

    query: str = Field(
        description='A question or a few words. It may name a time, such as "last week".'
    )
    limit: int = Field(10, ge=1, le=50, validation_alias=AliasChoices("limit", "top_k"))

    def run(self, reach: Reach) -> Reply:
        hits = reach.vault.search(
            self.query, limit=self.limit, user=reach.user, project=reach.project
        )
        results = [citation(reach, hit.memory) | entry(hit.memory, hit.excerpt) for hit in hits]
        return {"results": results} | ({"notice": hits.degraded} if hits.degraded else {})


class Fetch(Tool):
    """Read a whole memory with its context: the messages around it, or those that a note cites."""

    name = "fetch"
    title = "Open a memory"

    id: Id
    offset: int = Field(
        0, ge=0, description="For a long text: the next_offset that you were given."
    )

    def run(self, reach: Reach) -> Reply:
        memory, end = reach.require(self.id), self.offset + _PAGE_CHARS
        reply = citation(reach, memory)
        reply |= {"text": memory.text[self.offset : end], "metadata": details(memory)}
        if end < len(memory.text):
            reply["next_offset"] = end
        if not self.offset:
            near = reach.vault.context(memory.id, user=reach.user, project=reach.project)
            place = [other.id for other in near].index(memory.id)
            sides = {"before": near[:place][-_MAX_CITED:], "after": near[place + 1 :]}
            reply |= {side: [entry(one) for one in them] for side, them in sides.items() if them}
        return reply


class GetProfile(Tool):
    """Get the lasting facts about the user, and their standing rules, the most important first.

    Call it once as a conversation starts, unless a <memory_context> block has given them.
    """

    name = "get_profile"
    title = "Get the user's profile"

    whole: bool = Field(False, description="All of it, as when asked what you know of the user.")

    def run(self, reach: Reach) -> Reply:
        budget = _PAGE_CHARS // BYTES_PER_TOKEN if self.whole else BUDGET_TOKENS
        found = reach.vault.profile(budget_tokens=budget, user=reach.user, project=reach.project)
        return {"results": [entry(hit.memory) for hit in found.hits]}


class ListMemories(Tool):
    """List memories, newest first. Use it to browse by kind or date; use search for a subject."""

    name = "list_memories"
    title = "List memories"

    kind: Literal["any", "note", "message", NoteKind] = Field(
        "any", description='"note" is every kind but the messages of conversations.'
    )
    since: date | SkipJsonSchema[None] = Field(None, description="The first day, as YYYY-MM-DD.")
    until: date | SkipJsonSchema[None] = Field(None, description="The last day, as YYYY-MM-DD.")
    limit: int = Field(20, ge=1, le=50)
    offset: int = Field(0, ge=0, description="The next_offset that you were given.")

    def run(self, reach: Reach) -> Reply:
        filters = Filters(since=self.since, until=self.until)
        if self.kind != "any":
            filters["kind"] = NOTE_KINDS if self.kind == "note" else self.kind
        found = reach.vault.list(
            limit=self.limit + 1,
            offset=self.offset,
            as_recalled=True,
            user=reach.user,
            project=reach.project,
            **filters,
        )
        more = {"next_offset": self.offset + self.limit} if len(found) > self.limit else {}
        return {"results": [entry(memory) for memory in found[: self.limit]], **more}
