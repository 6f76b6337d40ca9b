"""Embedding models. Importing this package loads none of their libraries."""

import os

from aforesaid.embed.embedder import Embedder, Embedding
from aforesaid.embed.loading import Embedders

__all__ = ["Embedder", "Embedders", "Embedding"]

# Each library reports on its use by default, and reads its switch as it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
