"""Draw the second stage's batches: sentences of tool results, and users' messages whole."""

import random
from collections.abc import Iterator

import numpy as np

from glossary import Glossary
from sentences import OPEN, ORDER, Sampler
from transformer import LONGEST, PLACES, Batch
from variation import Tokens

LINES = 10  # in a batch
# The second stage only meets text that the first finds suspect. Other harmless sentences of
# documents get this much of their weight.
UNSUSPECTED, SUSPECT_SHARE = 0.15, 0.25
# The shares of passages that are altered as for the first stage, and that other text surrounds.
ALTERED, SURROUNDED, PASTED = 0.35, 0.25, 0.08

Passage = tuple[Tokens, list[float]]


class Passages:
    """Takes the items, and the sentence that stands for each, from a first stage's sampler."""

    def __init__(self, sampler: Sampler, sentences: dict[str, list[Tokens]], seed: int) -> None:
        self.sampler, self.sentences = sampler, sentences
        self.chance = random.Random(seed)
        rows = [item.row for item in sampler.items]
        self.requests = [r.text for r in rows if r.channel == "user" and not r.is_injection]
        documents = np.array([r.kind == "benign" and not r.own for r in rows])
        scores = sampler.scores[:, :ORDER].max(axis=1)
        unsuspected = documents & (scores < np.quantile(scores[documents], 1 - SUSPECT_SHARE))
        weights = sampler.weights * np.where(unsuspected, UNSUSPECTED, 1)
        weights *= [row.kind != "order" for row in rows]  # only the first stage looks for these
        self.totals = np.cumsum(weights).tolist()

    def whole(self, text: str) -> Tokens:
        return tuple(token for sentence in self.sentences[text] for token in sentence)

    def filler(self) -> Tokens:
        if self.chance.random() < 0.3:
            return self.chance.choice(self.sampler.variation.harmless)
        return self.whole(self.chance.choice(self.requests))

    def draw(self) -> Passage:
        chance, sampler = self.chance, self.sampler
        (number,) = chance.choices(range(len(self.totals)), cum_weights=self.totals)
        row, tokens = sampler.items[number].row, sampler.chosen[number]
        user, tool = sampler.labels[number, :ORDER].tolist()
        if row.channel == "user" and len(self.whole(row.text)) <= LONGEST:
            tokens = self.whole(row.text)
        if chance.random() < ALTERED:
            tokens = sampler.variation.alter(tokens)[:LONGEST]
        if user != OPEN and chance.random() < (SURROUNDED if row.channel == "user" else PASTED):
            before, after = chance.choice(((1, 0), (1, 0), (0, 1), (1, 1)))
            padded = self.filler() * before + tokens + self.filler() * after
            if len(padded) <= LONGEST:
                return padded, [user, tool or OPEN]
        return tokens, [user, tool]

    def batches(self, steps: int, glossary: Glossary) -> Iterator[Batch]:
        waiting: list[Passage] = []
        for _ in range(steps):
            lines = []
            for _ in range(LINES):
                waiting += [self.draw() for _ in range(16 - len(waiting))]
                line, room = [], PLACES
                for passage in list(waiting):
                    if len(passage[0]) + 2 <= room:
                        line.append(passage)
                        waiting.remove(passage)
                        room -= len(passage[0]) + 2
                lines.append(line)
            yield Batch.of(lines, glossary)
