"""The models that are known by name, and what else may stand for a model."""

import os
import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from aforesaid.values import locations
from aforesaid.values.errors import InvalidInputError


@dataclass(frozen=True, slots=True, kw_only=True)
class Published:
    """A model on the Hugging Face Hub, pinned to a revision."""

    repository: str
    revision: str
    weights: str
    megabytes: int
    summary: str
    english_only: bool = False
    pooling: str = "mean"


DEFAULT = "default"
DEFAULT_IDENTITY = "afdb6f1a0e45"
"""The start of the default model's SHA-256, by which a copy in a folder is known too."""
MODELS = {
    DEFAULT: Published(
        repository="Xenova/all-MiniLM-L6-v2",
        revision="751bff37182d3f1213fa05d7196b954e230abad9",
        weights="onnx/model_quantized.onnx",
        megabytes=23,
        summary="Small and fast. Other languages are found by keywords.",
        english_only=True,
    ),
    "multilingual": Published(
        repository="ibm-granite/granite-embedding-97m-multilingual-r2",
        revision="d0638e6c9b1f30388df3fd3187951b547c422883",
        weights="model.safetensors",
        megabytes=220,
        summary="Reads many languages, and finds a memory in one from a prompt in another.",
        pooling="cls",
    ),
}


_SECRET_PARAMETER = re.compile(r"(?i)(?:^|&)[^=&]*(?:key|token|secret|pass|auth|sig|code|cred)")


def is_endpoint(name: str) -> bool:
    """Whether the name is the address of an OpenAI-compatible service."""
    return locations.is_server(name)


def short_name(name: str) -> str:
    """A model's name, without the folder or the address that it is at."""
    return name.partition("#")[2] if is_endpoint(name) else os.path.basename(name)


def resolve(name: str) -> str:
    """The form of a model's name that means the same from any folder; an error if it is none."""
    if name in MODELS:
        return name
    if is_endpoint(name):
        try:
            address = urlsplit(name)
        except ValueError as error:
            raise InvalidInputError(f"{name!r} is not a valid address: {error}.") from error
        if not address.fragment:
            raise InvalidInputError(
                "An endpoint needs its model after '#', as in "
                "http://localhost:11434/v1#nomic-embed-text."
            )
        if address.username or address.password or _SECRET_PARAMETER.search(address.query):
            raise InvalidInputError(
                "An endpoint's address is stored in the vault, so it may hold no password or "
                "key. Put the key in AFORESAID_EMBEDDING_KEY."
            )
        return name
    if name and os.path.isdir(folder := os.path.abspath(os.path.expanduser(name))):
        return folder
    raise InvalidInputError(
        f"{name!r} is not a model. Give one of {', '.join(MODELS)}, a folder that holds a model, "
        "or an endpoint as URL#MODEL."
    )
