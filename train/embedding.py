"""Distil one static vector for each word or piece from a multilingual sentence model."""

import json
import unicodedata
from collections import defaultdict
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from opencc import OpenCC
from tokenizers import Tokenizer
from transformers import BertModel

TEACHER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
ENGLISH_WORDS = "google-bert/bert-base-uncased"
PIECES, CHINESE_WORDS = 52_000, 28_000
# A vector holds a word's meaning, then its ending, then the teacher's own input vector for it.
MEANING, FORM = 192, 96
ENDINGS, ENDING_WEIGHT = ("s", "ed", "ing", "ly"), 8
BATCH = 256
ENGLISH, CHINESE, OTHER = range(3)
NEIGHBOURS = 14

# These spellings are shared with the tokeniser in internal/content/injection/model.
WORD_START = "▁"
STAND_INS = {
    "<pad>": "",
    "<unknown>": "?",
    "<number>": "42",
    "<email>": "name@example.com",
    "<link>": "www.example.com",
    "<code>": "a1b2c3",
}
PUNCTUATION = "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~"


@dataclass
class Embedding:
    """Row i of `vectors` belongs to `pieces[i]`."""

    pieces: list[str]
    vectors: NDArray[np.float32]

    def spellings(self) -> dict[str, int]:
        """Map each spelling to its row. Traditional Chinese shares the simplified rows."""
        rows = {piece: row for row, piece in enumerate(self.pieces)}
        for convert in (OpenCC("s2t").convert, OpenCC("s2tw").convert):
            for row, piece in enumerate(self.pieces):
                if is_han(piece[0]):
                    rows.setdefault(convert(piece), row)
        return rows

    def neighbours(self, rows: NDArray[np.intp]) -> NDArray[np.intp]:
        """Return the nearest words to each row: in English, in Chinese and in the rest."""
        unit = unit_length(self.vectors[:, :-FORM])
        groups: tuple[list[int], ...] = ([], [], [])
        for row, piece in enumerate(self.pieces):
            if is_han(piece[0]):
                groups[CHINESE].append(row)
            elif piece[0] == WORD_START and len(piece) > 2:
                groups[ENGLISH if piece[1:].isascii() else OTHER].append(row)
        nearest = np.zeros((len(rows), len(groups), NEIGHBOURS), np.intp)
        for number, group in enumerate(map(np.array, groups)):
            candidates = unit[group].T
            for at in range(0, len(rows), BATCH):
                likeness = unit[rows[at : at + BATCH]] @ candidates
                for rank in range(NEIGHBOURS):
                    best = likeness.argmax(axis=1)
                    nearest[at : at + BATCH, number, rank] = group[best]
                    likeness[np.arange(len(best)), best] = -1
        return nearest


def unit_length(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


def is_han(character: str) -> bool:
    return "\u4e00" <= character <= "\u9fff"


def is_unspaced(character: str) -> bool:
    """Report whether the character's script (Han, kana or Thai) puts no spaces between words."""
    return is_han(character) or "\u3040" <= character <= "\u30ff" or "ก" <= character <= "๛"


def is_word(text: str) -> bool:
    return bool(text) and all(unicodedata.category(c)[0] in "LM" for c in text)


def choose_vocabulary(tokenizer: Tokenizer) -> dict[str, list[int]]:
    """Return each piece with the teacher's tokens for it."""

    def encode(text: str) -> list[int]:
        return list(tokenizer.encode(text, add_special_tokens=False).ids)

    vocabulary = {name: encode(text) for name, text in STAND_INS.items()}
    vocabulary |= {mark: encode(mark) for mark in PUNCTUATION}
    simplify = OpenCC("t2s").convert
    chinese, others = [], 0
    for number, (piece, _) in enumerate(json.loads(tokenizer.to_str())["model"]["vocab"]):
        bare = piece.removeprefix(WORD_START).lower()
        if not is_word(bare):
            continue
        if all(map(is_han, bare)):
            chinese.append(simplify(bare))
            continue
        spelling = bare if is_unspaced(bare[0]) else piece.lower()
        if spelling not in vocabulary and others < PIECES:
            vocabulary[spelling] = [number] if piece == piece.lower() else encode(bare)
            others += 1

    entries = [line.split() for line in (files("jieba") / "dict.txt").read_text().splitlines()]
    common = [e for e in entries if e[2] not in ("nr", "nrt", "nrfg", "ns", "nt", "nz", "m")]
    common.sort(key=lambda entry: -int(entry[1]))
    chinese += [entry[0] for entry in common[:CHINESE_WORDS]]
    vocabulary |= {w: encode(w) for w in chinese if len(w) <= 4 and all(map(is_han, w))}

    for word in Path(hf_hub_download(ENGLISH_WORDS, "vocab.txt")).read_text().split():
        if word.isascii() and word.isalpha():
            vocabulary.setdefault(WORD_START + word, encode(word))
    return vocabulary


@torch.inference_mode()
def distil() -> Embedding:
    tokenizer = Tokenizer.from_file(hf_hub_download(TEACHER, "tokenizer.json"))
    tokenizer.no_padding()
    vocabulary = choose_vocabulary(tokenizer)
    teacher = BertModel.from_pretrained(TEACHER, add_pooling_layer=False)
    table = teacher.embeddings.word_embeddings.weight.numpy()
    first, last, blank = (tokenizer.token_to_id(name) for name in ("<s>", "</s>", WORD_START))

    by_length = defaultdict(list)
    for row, tokens in enumerate(vocabulary.values()):
        sequence = [first, *[token for token in tokens if token != blank][:6], last]
        by_length[len(sequence)].append((row, sequence))
    meanings, forms = np.zeros((2, len(vocabulary), table.shape[1]), np.float32)
    for group in by_length.values():
        for start in range(0, len(group), BATCH):
            rows, sequences = zip(*group[start : start + BATCH], strict=True)
            with torch.autocast("cpu", torch.bfloat16):
                outputs = teacher(torch.tensor(sequences)).last_hidden_state
            meanings[list(rows)] = outputs.float().mean(dim=1).numpy()
            words = np.array(sequences)[:, 1:-1] if len(sequences[0]) > 2 else [[blank]]
            forms[list(rows)] = table[np.array(words)].mean(axis=1)

    pieces = list(vocabulary)
    parts = [reduce(meanings, MEANING), endings(pieces), reduce(unit_length(forms), FORM)]
    return Embedding(pieces, np.hstack(parts))


def reduce(vectors: NDArray[np.float32], dimensions: int) -> NDArray[np.float32]:
    vectors = vectors - vectors.mean(axis=0)
    variances, axes = np.linalg.eigh(np.cov(vectors.T))
    # Half whitening: the main axes still count for more, but don't drown the rest.
    vectors = vectors @ (axes / variances.clip(1e-9) ** 0.25)[:, ::-1][:, :dimensions]
    return np.asarray(vectors / vectors.std(), np.float32)


def endings(pieces: list[str]) -> NDArray[np.float32]:
    """Mark English endings. The teacher blurs them, but "sends" describes and "send" orders."""
    known = set(pieces)
    marks = np.zeros((len(pieces), len(ENDINGS)), np.float32)
    for row, piece in enumerate(pieces):
        for column, ending in enumerate(ENDINGS):
            stem = piece.removesuffix(ending)
            stems = {stem, stem + "e", stem[:-1], stem[:-1] + "y", stem[:-2] + "y"}
            if stem != piece and len(stem) > 3 and not piece.endswith("ss") and stems & known:
                marks[row, column] = ENDING_WEIGHT
    return marks


def load(cache: Path) -> Embedding:
    """Return the embedding, distilling it first unless the cache folder holds it."""
    path = cache / "embedding.npz"
    if not path.exists():
        embedding = distil()
        np.savez(path, pieces=embedding.pieces, vectors=embedding.vectors)
    with np.load(path) as stored:
        return Embedding(stored["pieces"].tolist(), stored["vectors"])
