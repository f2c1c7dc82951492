"""Give each of the first stage's tokens a vector that an English sentence model understands.

An English word keeps its own. Any other word takes that of the English word nearest in meaning,
so that both stages share one tokeniser and the second can read Chinese.
"""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from tokenizers import Tokenizer
from transformers import BertModel

from embedding import BATCH, FORM, PUNCTUATION, STAND_INS, WORD_START, Embedding, unit_length
from network import Floats

PRETRAINED = "sentence-transformers/all-MiniLM-L6-v2"
# The pretrained vocabulary is in order of frequency. Past COMMON, only words that the training
# text has are kept. Only words that it has several times stand for others.
COMMON, SEVERAL = 18_000, 3
# So many of the most frequent other words get a vector of their own, a blend of several glosses.
OWN_VECTORS, BLENDED, BLEND_SHARPNESS = 2500, 5, 25
MEANINGS = {"<number>": "12", "<email>": "@ email", "<link>": "website www", "<code>": "id"}


@dataclass
class Glossary:
    rows: NDArray[np.intp]  # for each token, its row of `vectors`
    vectors: Floats  # the first two mark a passage's start and end
    tuned: int  # so many of the first rows may change in training


def to_nibbles(vectors: Floats) -> tuple[Floats, Floats]:
    """Return whole numbers from -8 to 7, and for each row the scale that errs least."""
    best, least = np.zeros((len(vectors), 1), np.float32), np.full((len(vectors), 1), np.inf)
    for steps in (7, 8, 9, 10.5, 12):
        scales = np.abs(vectors).max(axis=1, keepdims=True) / steps
        rounded = np.rint(vectors / scales).clip(-8, 7) * scales
        errors = np.square(rounded - vectors).sum(axis=1, keepdims=True)
        best, least = np.where(errors < least, scales, best), np.minimum(errors, least)
    return np.rint(vectors / best).clip(-8, 7), best


def build(embedding: Embedding, counts: Counter[int]) -> Glossary:
    """`counts` says how often the training text has each token."""
    tokenizer = Tokenizer.from_file(hf_hub_download(PRETRAINED, "tokenizer.json"))
    tokenizer.no_padding()
    table = BertModel.from_pretrained(PRETRAINED).embeddings.word_embeddings.weight.detach().numpy()
    vocabulary, marks = tokenizer.get_vocab(), len(STAND_INS) + len(PUNCTUATION)

    english = {}
    for token, piece in list(enumerate(embedding.pieces))[marks:]:
        number = vocabulary.get(piece[1:] if piece[0] == WORD_START else "##" + piece)
        if number and piece.lstrip(WORD_START).isascii() and (number < COMMON or counts[token]):
            english[token] = number
    glosses = [t for t in english if counts[t] >= SEVERAL and embedding.pieces[t][0] == WORD_START]
    unit = unit_length(embedding.vectors[:, :-FORM])
    candidates, their_vectors = unit[glosses].T, table[[english[token] for token in glosses]]

    def spelled(text: str) -> Floats:
        numbers = tokenizer.encode(text, add_special_tokens=False).ids
        return np.asarray(table[numbers].sum(axis=0) / len(numbers) ** 0.5, np.float32)

    def blended(token: int) -> Floats:
        likeness = unit[token] @ candidates
        nearest = np.argpartition(-likeness, BLENDED)[:BLENDED]
        blend = np.exp(BLEND_SHARPNESS * likeness[nearest]) @ their_vectors[nearest]
        length = np.linalg.norm(their_vectors[nearest], axis=1).mean()
        return np.asarray(blend * length / np.linalg.norm(blend), np.float32)

    frequent = [t for t, _ in counts.most_common() if t >= marks and t not in english][:OWN_VECTORS]
    vectors = [spelled("[CLS]"), spelled("[SEP]")]
    vectors += [spelled(MEANINGS.get(name, "[UNK]")) for name in STAND_INS]
    vectors += [*map(spelled, PUNCTUATION), *map(blended, frequent), *table[list(english.values())]]
    rows = np.zeros(len(embedding.pieces), np.intp)
    rows[[*range(marks), *frequent, *english]] = np.arange(2, len(vectors))
    others = np.flatnonzero(rows == 0)
    for at in range(0, len(others), BATCH):
        some = others[at : at + BATCH]
        rows[some] = rows[glosses][(unit[some] @ candidates).argmax(axis=1)]
    # Training sees the vectors as the product will.
    nibbles, scales = to_nibbles(np.array(vectors))
    return Glossary(rows, nibbles * scales, len(vectors) - len(english))
