"""Put any model's similarities on the default model's scale.

Many models score unrelated texts at 0.7. Removing the direction that all their vectors share, and
measuring what a right answer then scores, lets one set of weights and one gate serve every model.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from aforesaid.embed.embedder import Embedder, Embedding, Floats, Gain
from aforesaid.embed.unit import unit

# Changing these changes every stored vector of a calibrated model, so raise the version with them.
_VERSION = 1
_PAIRS = (
    ("Where did she go on holiday?", "We spent two weeks in Lisbon and loved the old trams."),
    ("Why is the build slow?", "The compiler cache was off, so every file was rebuilt."),
    ("What does my doctor advise?", "She told me to cut down on salt and walk every day."),
    ("Which instrument does he play?", "I've been taking cello lessons since I was nine."),
    ("How much is the rent?", "The landlord wants 950 a month for the flat."),
    ("Suggest something for dinner.", "I'm vegetarian and I like spicy food."),
    ("When is the meeting?", "Let's all get together on Thursday at half past two."),
    ("Fix the login error.", "Signing in failed because the token had expired."),
    ("What pets do they have?", "Our two cats sleep on the sofa all afternoon."),
    ("Who won the match?", "United scored in the last minute and took the cup."),
    ("What am I reading?", "I just started a long novel about a lighthouse keeper."),
    ("Is the car repaired?", "The garage replaced the brake pads this morning."),
)
_FOREIGN_PAIRS = (
    ("他在哪里工作？", "我上个月进了一家银行，在风控部门上班。"),
    ("明天天气怎么样？", "预报说会下大雨，出门记得带伞。"),
    ("子供は何を習っていますか？", "娘は毎週土曜日に水泳教室に通っています。"),
    ("¿Qué plantó en el jardín?", "Ayer sembré tomates y albahaca junto al muro."),
    ("Wann kommt das Paket?", "Die Lieferung soll am Freitag eintreffen."),
    ("Какой фильм они смотрели?", "Вчера мы ходили в кино на новую комедию."),
)
_DEFAULT_LEAD = Gain(vector=0.32, tokens=0.23)
"""By how much the default model scores a question's own answer above the others."""


class Calibrated:
    """An embedder whose vectors are centred, and whose gain is measured, on fixed texts."""

    def __init__(self, model: Embedder) -> None:
        self._model = model
        self.identity = f"{model.identity}/centred{_VERSION}"
        self.english_only, self.is_remote = model.english_only, model.is_remote
        pairs = _PAIRS if model.english_only else _PAIRS + _FOREIGN_PAIRS
        raw = model.embed([text for pair in pairs for text in pair])
        self._centre: Floats = np.mean([embedding.vector for embedding in raw], axis=0)
        tokens = [embedding.tokens for embedding in raw if embedding.tokens is not None]
        self._token_centre: Floats = np.vstack(tokens).mean(axis=0) if tokens else self._centre
        lead = lead_of([self._centred(embedding) for embedding in raw])
        self.gain = Gain(*(_ratio(*both) for both in zip(_DEFAULT_LEAD, lead, strict=True)))

    def embed(self, texts: Sequence[str]) -> list[Embedding]:
        return [self._centred(embedding) for embedding in self._model.embed(texts)]

    def _centred(self, embedding: Embedding) -> Embedding:
        tokens = None if embedding.tokens is None else unit(embedding.tokens - self._token_centre)
        return replace(embedding, vector=unit(embedding.vector - self._centre), tokens=tokens)


def lead_of(embeddings: Sequence[Embedding]) -> Gain:
    """How far each question's own answer, which follows it, scores above the other answers."""
    grid = np.array([[_similarity(q, a) for a in embeddings[1::2]] for q in embeddings[::2]])
    own = np.eye(len(grid), dtype=bool)
    return Gain(*(grid[own].mean(axis=0) - grid[~own].mean(axis=0)).tolist())


def _similarity(question: Embedding, answer: Embedding) -> tuple[float, float]:
    cosine = float(question.vector @ answer.vector)
    if question.tokens is None or answer.tokens is None:
        return cosine, 0.0
    return cosine, float((question.tokens @ answer.tokens.T).max(axis=1).mean())


def _ratio(wanted: float, measured: float) -> float:
    return float(np.clip(wanted / max(measured, 1e-6), 0.5, 2.0))
