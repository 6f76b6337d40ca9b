"""Embedding models. Importing this package loads none of their libraries."""

from aforesaid.embed.embedder import Embedder, Embedding
from aforesaid.embed.loading import Embedders

__all__ = ["Embedder", "Embedders", "Embedding"]
