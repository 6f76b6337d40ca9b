"""What all tools share: whose memories they reach, and how their arguments are checked."""

from __future__ import annotations

import inspect
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self, TypeAlias

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError

from aforesaid.values.errors import InvalidInputError, NotFoundError
from aforesaid.values.memory import Memory

if TYPE_CHECKING:
    from aforesaid.api.vault import Vault

Reply: TypeAlias = dict[str, Any]

Id = Annotated[
    str,
    Field(
        validation_alias=AliasChoices("id", "memory_id"),
        description="A memory's id, from another tool or from a <memory_context> block.",
    ),
]


@dataclass(frozen=True, slots=True)
class Reach:
    """The memories that a model can reach, and the labels on the notes that it writes."""

    vault: Vault
    _: KW_ONLY
    user: str | None = None
    project: str | None = None
    session: str | None = None
    source: str | None = None
    agent: str | None = None
    author: str | None = None
    link: str = "aforesaid://memory/{id}"
    """The pattern of the `url` by which a memory is cited."""

    def require(self, id: str) -> Memory:
        """A memory by its id, which may still have the brackets that a block shows it in."""
        if memory := self.vault.get(id.strip("[] ") or id, user=self.user, project=self.project):
            return memory
        raise NotFoundError(f"There is no memory {id!r:.60}. Use an id that a search gave you.")


class Tool(BaseModel):
    """One call of a tool, with its arguments checked."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    name: ClassVar[str]
    title: ClassVar[str]
    writes: ClassVar[bool] = False
    alters: ClassVar[bool] = False
    """Whether it changes or retires an existing memory, rather than only adding."""

    @classmethod
    def description(cls) -> str:
        """What the tool does and when to use it."""
        return " ".join((inspect.getdoc(cls) or "").split())

    @classmethod
    def input_schema(cls) -> dict[str, Any]:
        """The arguments as flat JSON Schema, without the unions that some providers refuse."""
        schema = cls.model_json_schema()
        properties = {
            name: {key: value for key, value in field.items() if _is_informative(key, value)}
            for name, field in schema["properties"].items()
        }
        return {
            "type": "object",
            "properties": properties,
            "required": schema.get("required", []),
            "additionalProperties": False,
        }

    @classmethod
    def parse(cls, arguments: Mapping[str, Any]) -> Self:
        """Check arguments. Models often send null or "" for one that they mean to leave out."""
        try:
            return cls.model_validate({k: v for k, v in arguments.items() if v not in (None, "")})
        except ValidationError as error:
            found = [fault for fault in error.errors() if fault["type"] != "none_required"]
            faults = (f"{str(fault['loc'][0])[:60]}: {fault['msg']}" for fault in found[:5])
            raise InvalidInputError(
                f"{'. '.join(faults)}. {cls.name} takes: {', '.join(cls.model_fields)}."
            ) from error

    @abstractmethod
    def run(self, reach: Reach) -> Reply:
        """Do it, and return JSON values."""


def _is_informative(key: str, value: object) -> bool:
    return key != "title" and not (key == "default" and value in (None, ""))
