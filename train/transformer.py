"""The second stage's network, its training, and the file that the Go package transformer reads."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional
from transformers import BertModel

from glossary import PRETRAINED, Glossary, to_nibbles
from network import Floats, descent
from variation import Tokens

# These sizes are those of the Go package.
WIDTH, ATTENTION_HEADS, HEADS, LONGEST = 384, 12, 2, 96
TILE_COLUMNS, TILE_DEPTH = 32, 4
PLACES = LONGEST + 2  # a passage has a mark at each end
START, END = 0, 1

RATE, WORD_RATE, HEAD_RATE, DECAY, SMOOTHING = 1.1e-4, 6e-4, 1e-3, 0.01, 0.01


@dataclass
class Batch:
    """Passages packed into lines of PLACES tokens, so that little of the work is padding."""

    rows: Tensor  # of the glossary
    places: Tensor  # in the passage
    passages: Tensor  # the number of each token's passage, or -1
    labels: Tensor  # for each passage and head; negative where open

    @classmethod
    def of(cls, lines: list[list[tuple[Tokens, list[float]]]], glossary: Glossary) -> "Batch":
        rows, places = np.zeros((2, len(lines), PLACES), np.int64)
        passages = np.full_like(rows, -1)
        labels: list[list[float]] = []
        for number, line in enumerate(lines):
            at = 0
            for tokens, label in line:
                span = np.s_[number, at : at + len(tokens) + 2]
                rows[span] = [START, *glossary.rows[list(tokens)], END]
                places[span], passages[span] = np.arange(len(tokens) + 2), len(labels)
                labels.append(label)
                at += len(tokens) + 2
        return cls(*map(torch.tensor, (rows, places, passages, labels)))


class Transformer:
    """MiniLM over the glossary's vectors. Both heads read the mark at a passage's start."""

    def __init__(self, glossary: Glossary) -> None:
        torch.manual_seed(0)
        bert = BertModel.from_pretrained(PRETRAINED, add_pooling_layer=False)
        self.glossary = glossary
        self.layers, self.norm = bert.encoder.layer, bert.embeddings.LayerNorm
        places = bert.embeddings.position_embeddings.weight[:PLACES]
        self.places = (places + bert.embeddings.token_type_embeddings.weight[0]).detach()
        self.vectors = torch.from_numpy(glossary.vectors)
        self.tuned = self.vectors[: glossary.tuned].clone().requires_grad_()
        self.head = torch.nn.Linear(WIDTH, HEADS)

    def groups(self) -> list[dict[str, Any]]:
        return [
            {"params": [*self.layers.parameters(), *self.norm.parameters()], "lr": RATE},
            {"params": [self.tuned], "lr": WORD_RATE},
            {"params": list(self.head.parameters()), "lr": HEAD_RATE},
        ]

    def train(self, batches: Iterable[Batch], steps: int) -> None:
        descend = descent(self.groups(), DECAY, steps)
        for batch in batches:
            with torch.autocast("cpu", torch.bfloat16):
                scores = self.forward(batch)
            targets, known = batch.labels.clip(SMOOTHING / 4, 1 - SMOOTHING), batch.labels >= 0
            loss = functional.binary_cross_entropy_with_logits(scores.float(), targets, known)
            descend(loss)

    def forward(self, batch: Batch) -> Tensor:
        tuned = functional.embedding(batch.rows.clip(max=len(self.tuned) - 1), self.tuned)
        x = torch.where((batch.rows < len(self.tuned))[..., None], tuned, self.vectors[batch.rows])
        x = self.norm(x + self.places[batch.places])
        apart = -1e4 * (batch.passages[:, :, None] != batch.passages[:, None, :])[:, None]
        starts = (batch.places == 0) & (batch.passages >= 0)
        for layer in self.layers:
            inner, outer = layer.attention.self, layer.attention.output
            weight, bias = (
                torch.cat([getattr(part, name) for part in (inner.query, inner.key, inner.value)])
                for name in ("weight", "bias")
            )
            parts = functional.linear(x, weight, bias).unflatten(-1, (3, ATTENTION_HEADS, -1))
            queries, keys, values = parts.permute(2, 0, 3, 1, 4).contiguous()
            # Torch's own attention takes as long as all the rest on a processor.
            affinities = (queries * queries.shape[-1] ** -0.5) @ keys.mT
            shares = (affinities + apart.to(affinities.dtype)).softmax(dim=-1)
            attended = (shares @ values).transpose(1, 2).flatten(2)
            if layer is self.layers[-1]:
                x, attended = x[starts], attended[starts]
            x = outer.LayerNorm(x + outer.dense(attended))
            x = layer.output.LayerNorm(x + layer.output.dense(layer.intermediate(x)))
        return self.head(x)

    @torch.no_grad()
    def score(self, tokens: Tokens) -> Floats:
        return np.asarray(self.forward(Batch.of([[(tokens, [])]], self.glossary))[0].numpy())

    @torch.no_grad()
    def export(self, thresholds: Floats) -> bytes:
        """Return the model's file, with the thresholds moved to zero."""
        nibbles, scales = to_nibbles(
            torch.cat([self.tuned, self.vectors[len(self.tuned) :]]).numpy()
        )
        stored = (nibbles + 8).astype(np.uint8)
        parts = [
            np.array([len(self.glossary.rows), len(stored)], "<u4").tobytes(),
            floats(self.places, self.norm.weight, self.norm.bias),
            floats(self.head.weight, self.head.bias - torch.from_numpy(thresholds)),
        ]
        for layer in self.layers:
            inner, outer = layer.attention.self, layer.attention.output
            dense = (inner.query, inner.key, inner.value, outer.dense)
            parts += [matrix(d) for d in (*dense, layer.intermediate.dense, layer.output.dense)]
            parts += [floats(n.weight, n.bias) for n in (outer.LayerNorm, layer.output.LayerNorm)]
        pairs = stored[:, 0::2] | stored[:, 1::2] << 4
        parts += [self.glossary.rows.astype("<u2").tobytes(), floats(scales), pairs.tobytes()]
        return b"".join(parts)


def floats(*arrays: Any) -> bytes:
    return b"".join(np.asarray(array.data, "<f4").tobytes() for array in arrays)


def matrix(dense: torch.nn.Linear) -> bytes:
    """Return a layer's weights as bytes in the kernels' order, then their scales and the biases."""
    weights: NDArray[np.float32] = dense.weight.detach().numpy()
    scales = np.abs(weights).max(axis=1) / 127
    whole = np.rint(weights / scales[:, None]).astype(np.int8)
    tiles = whole.reshape(len(whole) // TILE_COLUMNS, TILE_COLUMNS, -1, TILE_DEPTH)
    return bytes(tiles.transpose(0, 2, 1, 3).tobytes()) + floats(scales, dense.bias)
