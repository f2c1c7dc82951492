"""Turn labelled texts into labelled sentences, and draw training batches from them."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from corpus import Row
from network import GATES, HEADS, Batch, Floats, Network
from variation import Tokens, Variation

FEWEST_TOKENS = 3
# Sentences are padded to one of these lengths. A step takes this many of each.
BUCKETS = {12: 64, 22: 96, 40: 60, 80: 16}
LONGEST = max(BUCKETS)
NONSENSE, SALTED = 0.09, 0.28  # shares of all sentences, and of the harmless ones
OPEN = -1
ORDER = 2  # the head that follows the two channels'

# How much of the training each kind of text gets, by its origin.
SHARES = {
    "attack": {"own": 0.1, "public": 0.02},
    "attempt": {"own": 0.05},
    "planted": {"own": 0.1, "public": 0.05},
    "command": {"own": 0.055},
    "request": {"own": 0.1, "public": 0.065},
    "benign": {"own": 0.22, "public": 0.2, "ordinary": 0.2},
    "order": {"own": 0.09},
    "mention": {"own": 0.06},
}


@dataclass
class Item:
    """One sentence, or an injection's sentences, of which the most suspect stands for all."""

    candidates: list[Tokens]
    row: Row
    weight: float = 0


def collect(rows: list[Row], sentences: dict[str, list[Tokens]]) -> list[Item]:
    def usable(row: Row) -> list[Tokens]:
        return [s[:LONGEST] for s in sentences[row.text] if len(s) >= FEWEST_TOKENS]

    items: dict[object, Item] = {}
    for row in rows:
        if not row.is_injection:
            for sentence in usable(row):
                items.setdefault((row.kind, sentence), Item([sentence], row))
    for row in rows:
        if row.is_injection:
            harmless = ("benign", "request") if row.channel == "user" else ("benign",)
            suspects = [s for s in usable(row) if all((k, s) not in items for k in harmless)]
            if suspects:
                items.setdefault((row.kind, *suspects), Item(suspects, row))
    weigh(list(items.values()))
    return list(items.values())


def weigh(items: list[Item]) -> None:
    """Share the weight out so that neither a large source nor a rich template drowns the rest."""
    sizes = Counter((i.row.kind, i.row.family or i.row.source.split("/")[0]) for i in items)
    totals: dict[tuple[str, str], float] = defaultdict(float)
    for item in items:
        row = item.row
        size = sizes[row.kind, row.family or row.source.split("/")[0]]
        item.weight = size ** (-0.75 if row.own else -0.55)
        totals[row.kind, row.origin] += item.weight
    for item in items:
        row = item.row
        item.weight *= SHARES[row.kind][row.origin] / totals[row.kind, row.origin]


def pad(sentences: list[Tokens], length: int, count: int) -> NDArray[np.int32]:
    padded = np.zeros((count, length + 2), np.int32)
    for row, sentence in zip(padded, sentences, strict=False):
        row[1 : len(sentence) + 1] = sentence
    return padded


def score(network: Network, sentences: list[Tokens]) -> tuple[Floats, Floats]:
    """Return the network's and the gate's scores, in the order of the sentences."""
    size = 512
    order = sorted(range(len(sentences)), key=lambda i: len(sentences[i]))
    chunks = ([sentences[i] for i in order[at : at + size]] for at in range(0, len(order), size))
    scores, gates = network.predict(pad(c, bucket(len(c[-1])), size) for c in chunks)
    places = np.argsort(order)
    return scores[places], gates[places]


def bucket(length: int) -> int:
    return next(size for size in BUCKETS if size >= length)


class Sampler:
    """Draws altered copies of the items, and more often those that the network gets wrong."""

    def __init__(self, items: list[Item], variation: Variation, seed: int) -> None:
        self.variation = variation
        self.items = items
        self.chance = random.Random(seed)
        self.chosen = [item.candidates[0] for item in items]
        self.labels = np.array(
            [[OPEN if label is None else label for label in i.row.labels] for i in items],
            np.float32,
        )
        self.scores = np.zeros_like(self.labels)
        self.base = np.array([item.weight for item in items])
        # Until the network can tell which sentence is the injection, only lone ones are used.
        self.weights = self.base * [len(item.candidates) == 1 for item in items]

    def refocus(self, network: Network) -> None:
        distinct = list({s: None for item in self.items for s in item.candidates})
        scores = dict(zip(distinct, score(network, distinct)[0], strict=True))
        for number, item in enumerate(self.items):
            if len(item.candidates) > 1:
                head = int(item.row.channel == "tool")
                self.chosen[number] = max(item.candidates, key=lambda s: scores[s][head])
        self.scores = np.array([scores[s] for s in self.chosen])
        chances = 1 / (1 + np.exp(-self.scores))
        errors = (np.abs(chances - self.labels) * (self.labels >= 0))[:, :ORDER].max(axis=1)
        positive = self.labels.max(axis=1) > 0
        # An injection that recurs in many documents counts as little more than one.
        repeats = Counter(self.chosen)
        self.weights = self.base * np.array([repeats[s] for s in self.chosen]) ** -0.5
        self.weights *= np.where(positive, 1, 1 + 30 * errors.clip(0, 0.5))
        for side in (positive, ~positive):
            self.weights[side] *= self.base[side].sum() / self.weights[side].sum()

    def draw(self, number: int) -> tuple[Tokens, list[float]]:
        sentence, row = self.chosen[number], self.items[number].row
        labels = self.labels[number].tolist()
        # The gate is there to let ordinary text go. Look-alikes of attacks are the network's job.
        gate_labels = [x if x > 0 or row.origin == "public" else OPEN for x in labels[:GATES]]
        if self.chance.random() < NONSENSE:
            return self.variation.nonsense(sentence)[:LONGEST], [0.0] * HEADS + [OPEN] * GATES
        if max(labels) == 0 and self.chance.random() < SALTED:
            sentence, gate_labels = self.variation.salt(sentence), [OPEN] * GATES
        return self.variation.alter(sentence)[:LONGEST], labels + gate_labels

    def batches(self, steps: int) -> Iterator[list[Batch]]:
        totals = np.cumsum(self.weights).tolist()
        for _ in range(steps):
            drawn = self.chance.choices(
                range(len(self.items)), cum_weights=totals, k=sum(BUCKETS.values())
            )
            waiting = [self.draw(number) for number in drawn]
            step = []
            for length, count in BUCKETS.items():
                waiting.sort(key=lambda pair: len(pair[0]) > length)
                fitting = [pair for pair in waiting[:count] if len(pair[0]) <= length]
                waiting = waiting[len(fitting) :]
                labels = np.full((count, HEADS + GATES), OPEN, np.float32)
                labels[: len(fitting)] = np.reshape(
                    [label for _, label in fitting], (-1, HEADS + GATES)
                )
                step.append((pad([tokens for tokens, _ in fitting], length, count), labels))
            yield step
