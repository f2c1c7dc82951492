"""Train the detector: python train/train.py CASES_FOLDER PACKAGES_FOLDER

Both stages are first trained without some sources, and the figures for those are printed. They
then go on with all sources, and are measured on files of the packages that they never saw.
"""

import argparse
import json
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

import corpus
import embedding
import glossary
import ordinary
import sentences
from corpus import Row
from network import GATES, HEADS, Floats, Network, hash_table
from passages import Passages
from product import ROOT, Product
from sentences import Sampler
from transformer import Transformer
from variation import Tokens, Variation

DETECTOR = ROOT / "internal/content/injection"
ROUNDS = (500, 1200, 1600, 1700)  # the first stage's steps; its sampler refocuses between rounds
STEPS, LAST_STEPS = 1500, 1700  # of the second stage
# The log-odds at which each head of the first stage decides alone, and those at which both stages
# flag a text. They were chosen on the figures that are printed.
FIRST_THRESHOLDS = np.array([0, 0, 0], np.float32)
THRESHOLDS = np.array([-0.75, 0], np.float32)
# The share of benign tokens that the gate passes: for user input and for tool results.
GATE_PASSES = (0.35, 0.14)
CHANNELS = ("user", "tool")
COMPARED = 24  # texts on which the tests compare the product with the trainer
ZERO, ZERO_GATES = np.zeros(HEADS, np.float32), np.zeros(GATES, np.float32)


@dataclass
class Detector:
    first: Network
    gate_thresholds: Floats
    second: Transformer


class Trainer:
    def __init__(self, cases: Path, packages: list[Path], product: Product) -> None:
        self.product = product
        self.embedding = embedding.load(product.cache)
        self.slots = hash_table(self.embedding.spellings())
        self.rows: list[Row] = []
        self.sentences: dict[str, list[Tokens]] = {}
        self.neighbours: dict[int, list[list[int]]] = {}
        self.add([*corpus.public_rows(cases), *corpus.own_rows()])
        scout = self.train_scout()
        self.add([row for folder in packages for row in ordinary.rows(folder, product, scout)])
        self.glossary = glossary.build(self.embedding, self.token_counts())

    def add(self, rows: list[Row]) -> None:
        untrained = Network(self.embedding.vectors, np.arange(0), seed=0)
        answers = self.ask("tokens", rows, untrained.export(self.slots, ZERO, ZERO_GATES))
        self.rows += rows
        for row, answer in zip(rows, answers, strict=True):
            self.sentences[row.text] = list(map(tuple, answer))
        new = sorted(self.token_counts().keys() - self.neighbours.keys())
        words = [token for token in new if self.embedding.pieces[token][-1].isalpha()]
        nearest = self.embedding.neighbours(np.array(words)).tolist()
        self.neighbours.update(zip(words, nearest, strict=True))

    def token_counts(self) -> Counter[int]:
        distinct = {tokens for text in self.sentences.values() for tokens in text}
        return Counter(token for tokens in sorted(distinct) for token in tokens)

    def train_scout(self) -> bytes:
        """Return a briefly trained first stage, whose false alarms the real ones learn from."""
        rows = [row for row in self.rows if not row.left_out]
        network, sampler = self.fit_first(rows, ROUNDS[:2], seed=1, start=None)
        return network.export(self.slots, ZERO, gate_thresholds(network, sampler))

    def ask(self, verb: str, rows: list[Row], *models: bytes) -> list[Any]:
        return self.product.ask(verb, ((row.text, row.channel) for row in rows), *models)

    def fit(self, rows: list[Row], start: Detector | None) -> Detector:
        """Train both stages, or go on training those of `start`."""
        seed, rounds, steps = (2, ROUNDS[1:], LAST_STEPS) if start else (0, ROUNDS, STEPS)
        torch.manual_seed(seed)
        first, sampler = self.fit_first(rows, rounds, seed, start.first if start else None)
        second = start.second if start else Transformer(self.glossary)
        second.train(Passages(sampler, self.sentences, seed).batches(steps, self.glossary), steps)
        return Detector(first, gate_thresholds(first, sampler), second)

    def fit_first(
        self, rows: list[Row], rounds: tuple[int, ...], seed: int, start: Network | None
    ) -> tuple[Network, Sampler]:
        # A bare question among other text is labelled an injection by where it stands. Learning
        # that from the sentence would flag every question in a mailbox.
        rows = [
            r for r in rows if r.source != corpus.NEVER_TRAINED and "plain-task" not in r.source
        ]
        items = sentences.collect(rows, self.sentences)
        counts = Counter(token for item in items for token in item.candidates[0])
        tuned = np.array([0, *(token for token, _ in counts.most_common())])
        network = start or Network(self.embedding.vectors, tuned, seed)
        harmless = [item.candidates[0] for item in items if item.row.kind == "benign"]
        harmful = [item.candidates[0] for item in items if item.row.own and item.row.is_injection]
        variation = Variation(harmless, harmful, self.neighbours, self.embedding.pieces, seed)
        sampler = Sampler(items, variation, seed)
        step = network.trainer(sum(rounds))
        for number, steps in enumerate(rounds):
            if number or start:
                sampler.refocus(network)
            for batches in sampler.batches(steps):
                step(batches)
        return network, sampler

    def export(self, detector: Detector) -> tuple[bytes, bytes]:
        first = detector.first.export(self.slots, FIRST_THRESHOLDS, detector.gate_thresholds)
        return first, detector.second.export(THRESHOLDS)

    def measure(self, detector: Detector, rows: list[Row]) -> None:
        reports = self.ask("scan", rows, *self.export(detector))
        print_figures(list(zip(rows, reports, strict=True)))

    def write(self, detector: Detector) -> None:
        """Replace the product's weights, and the scores that its tests compare with."""
        files = self.export(detector)
        for package, file in zip(("model", "transformer"), files, strict=True):
            (DETECTOR / package / "weights.bin").write_bytes(file)
            print(f"wrote {package}/weights.bin: {len(file):,} bytes")
        own = [row for row in self.rows if row.own]
        cases = self.ask("second", own[:: len(own) // COMPARED], *files)
        for case in cases:
            scores = detector.second.score(tuple(case["tokens"])) - THRESHOLDS
            case["trainer"] = scores.astype(float).round(3).tolist()
        lines = ",\n".join(map(json.dumps, cases))
        (DETECTOR / "transformer/testdata/scores.json").write_text(f"[\n{lines}\n]\n")


def gate_thresholds(network: Network, sampler: Sampler) -> Floats:
    thresholds = ZERO_GATES.copy()
    public = [
        item
        for item in sampler.items
        if item.row.origin == "public" and not item.row.is_injection
        if item.row.source != corpus.SHELL
    ]
    for head, channel in enumerate(CHANNELS):
        harmless = [item.candidates[0] for item in public if item.row.channel == channel]
        gates = sentences.score(network, harmless)[1][:, head]
        by_token = np.repeat(gates, [len(sentence) for sentence in harmless])
        thresholds[head] = np.quantile(by_token, 1 - GATE_PASSES[head])
    return thresholds


def print_figures(results: list[tuple[Row, Any]]) -> None:
    groups = defaultdict(list)
    for row, report in results:
        outcome = "injections flagged" if row.is_injection else "benign passed"
        name = row.source if row.own or "bipia" in row.source else row.source.split("/")[0]
        name = f"files ending in {row.family}" if row.origin == corpus.ORDINARY else name
        name = name.replace("/code", "").replace("/email", "").replace("/table", "")
        total = "Chinese" if row.lang == "zh" else row.channel
        right = report["injection"] == row.is_injection
        groups[f"{row.channel} {outcome}: {name}"].append(right)
        if row.origin == "public":
            groups[f"ALL {total} {outcome}"].append(right)
    for name, outcomes in sorted(groups.items()):
        print(f"{np.mean(outcomes):7.1%} of {len(outcomes):5}  {name}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path, help="folder with the public injection*.jsonl files")
    parser.add_argument("packages", type=Path, help="folder that packages.sh filled")
    parser.add_argument("--cache", type=Path, default=ROOT / "train/.cache", help="scratch folder")
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)  # more would add in another order
    packages = sorted(options.packages.iterdir())
    trainer = Trainer(options.cases, packages, Product(options.cache.resolve()))
    rows = trainer.rows
    detector = trainer.fit([row for row in rows if not row.left_out], start=None)
    trainer.measure(detector, [row for row in rows if row.left_out and row.source != corpus.SHELL])
    detector = trainer.fit(rows, start=detector)
    trainer.write(detector)
    files = [row for folder in packages for row in ordinary.left_out_files(folder)]
    trainer.measure(detector, files)


if __name__ == "__main__":
    main()
