"""The first stage's network, its training, and the file that the Go package model reads."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

# These sizes and the hash are those of the Go package.
GATE_WIDTH, WIDTH, WINDOW, FILTERS, HIDDEN, HEADS = 16, 48, 3, 120, 48, 3
GATES = 2  # the last head has none
SLOT_BITS, ROW_BITS, LANE_BITS = 18, 17, 21

# The most frequent tokens may move away from their pretrained place.
TUNED = 6000
DROPOUT, NOISE, SMOOTHING = 0.15, 0.25, 0.01
# How far each sentence is pushed towards the wrong label, as a share of one vector's length.
PUSH = 0.15
GATE_WEIGHT, GATE_RECALL_WEIGHT = 0.3, 5.0
RATE, DECAY = 5e-3, 0.1

Params = dict[str, Tensor]
Floats = NDArray[np.float32]
# Token rows (0 pads), and labels for the network's heads and then the gate's (negative where open).
Batch = tuple[NDArray[np.int32], Floats]


class Network:
    """A network over one embedding. `tuned` lists the rows that get vectors of their own."""

    def __init__(self, vectors: Floats, tuned: NDArray[np.intp], seed: int) -> None:
        torch.manual_seed(seed)
        self.vectors = torch.from_numpy(vectors).float()
        self.places = torch.zeros(len(vectors), dtype=torch.long)
        self.places[tuned[: TUNED - 1]] = torch.arange(1, min(len(tuned) + 1, TUNED))
        shapes = {
            "project": (vectors.shape[1], WIDTH + GATE_WIDTH),
            "convolve": (WINDOW * WIDTH, FILTERS),
            "hidden": (2 * FILTERS, HIDDEN),
            "output": (HIDDEN, HEADS),
            "gate": (GATE_WIDTH, GATES),
        }
        self.params: Params = {"tuned": torch.zeros(TUNED, WIDTH + GATE_WIDTH)}
        for name, shape in shapes.items():
            self.params[name] = torch.randn(shape) * shape[0] ** -0.5
            self.params[f"{name}_bias"] = torch.zeros(shape[1])
        self.params["project_bias"][WIDTH:] = -3
        for value in self.params.values():
            value.requires_grad_()

    def trainer(self, steps: int) -> Callable[[list[Batch]], None]:
        """Return a function that takes one of that many steps, on batches of several lengths."""
        descend = descent([{"params": self.params.values(), "lr": RATE}], DECAY, steps)

        def mean_loss(batches: list[Batch]) -> Tensor:
            every = torch.from_numpy(np.concatenate([tokens.ravel() for tokens, _ in batches]))
            distinct, places = every.unique(return_inverse=True)
            vectors = self.embed(distinct).index_select(0, places)
            total = torch.zeros(())
            for (tokens, labels), x in zip(
                batches, vectors.split([tokens.size for tokens, _ in batches]), strict=True
            ):
                x = x.view(*tokens.shape, -1)
                with torch.autocast("cpu", torch.bfloat16):
                    total += loss(self.params, x, *map(torch.from_numpy, (tokens, labels)))
            return total / sum(len(tokens) for tokens, _ in batches)

        return lambda batches: descend(mean_loss(batches))

    def embed(self, tokens: Tensor) -> Tensor:
        p, places = self.params, self.places[tokens]
        tuned = p["tuned"].index_select(0, places) * (places > 0)[:, None]
        return self.vectors[tokens] @ p["project"] + p["project_bias"] + tuned

    @torch.no_grad()
    def table(self) -> Tensor:
        return self.embed(torch.arange(len(self.vectors)))

    @torch.no_grad()
    def predict(self, batches: Iterable[NDArray[np.int32]]) -> tuple[Floats, Floats]:
        """Return the scores of the network and of the gate, for each sentence and head."""
        table, scores, gates = self.table(), [], []
        for tokens in map(torch.from_numpy, batches):
            x = table[tokens]
            scores.append(forward(self.params, x[..., :WIDTH], tokens))
            gates.append(gate(self.params, x[..., WIDTH:], tokens))
        return torch.cat(scores).numpy(), torch.cat(gates).numpy()

    def export(self, slots: bytes, thresholds: Floats, gate_thresholds: Floats) -> bytes:
        """Return the model's file, with the thresholds moved to zero."""
        p = {name: value.detach().numpy() for name, value in self.params.items()}
        table = self.table().numpy()
        gates = np.rint(127 / (1 + np.exp(-table[:, WIDTH:])))
        steps = np.quantile(np.abs(table[:, :WIDTH]), 0.99999, axis=0) / 127
        vectors = np.rint(table[:, :WIDTH] / steps).clip(-127, 127)
        kernel = p["convolve"].T * np.tile(steps, WINDOW)
        # Even the largest sum of products must fit a signed lane, after rounding.
        room = 2 ** (LANE_BITS - 1) / 127 - WINDOW * WIDTH
        largest_sums = np.abs(kernel).sum(axis=1) + np.abs(p["convolve_bias"]) / 127
        scales = np.maximum(np.abs(kernel).max(axis=1) / 127, largest_sums / room)

        def with_bias(weights: Any, bias: Any) -> bytes:
            return np.column_stack([weights, bias]).astype("<f4").tobytes()

        return b"".join(
            [
                slots,
                gates.astype(np.uint8).tobytes(),
                vectors.astype(np.int8).tobytes(),
                with_bias(gate_weights(p["gate"]).T / 127, p["gate_bias"] * 4 - gate_thresholds),
                np.rint(kernel / scales[:, None]).astype(np.int8).tobytes(),
                with_bias(scales, p["convolve_bias"]),
                with_bias(p["hidden"].T, p["hidden_bias"]),
                with_bias(p["output"].T, p["output_bias"] - thresholds),
            ]
        )


def descent(groups: list[dict[str, Any]], decay: float, steps: int) -> Callable[[Tensor], None]:
    """Return a function that takes one step against a loss. The rates warm up, then fall to 0."""
    optimiser = torch.optim.AdamW(groups, weight_decay=decay, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: max(0, min(20 * (step + 1) / steps, (1 - step / steps) / 0.95))
    )

    def descend(loss: Tensor) -> None:
        loss.backward()
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()

    return descend


def gate_weights(raw: Any) -> Any:
    """Keep the gate's weights positive, so that adding words can never close it."""
    return 4 * abs(raw)


def gate(params: Params, x: Tensor, tokens: Tensor) -> Tensor:
    present = (tokens[:, 1:-1] > 0)[..., None]
    largest = (x[:, 1:-1].sigmoid() * present).max(dim=1).values
    return largest @ gate_weights(params["gate"]) + params["gate_bias"] * 4


def forward(params: Params, x: Tensor, tokens: Tensor, noisy: bool = False) -> Tensor:
    """Score sentences that have an edge token at each end."""
    present = (tokens[:, 1:-1] > 0)[..., None]
    if noisy:
        x = x + NOISE * 12**0.5 * (torch.rand(x.shape) - 0.5)
    x = x.to(torch.bfloat16 if torch.is_autocast_enabled("cpu") else x.dtype)
    windows = torch.cat([x[:, :-2], x[:, 1:-1], x[:, 2:]], dim=-1)
    active = functional.linear(windows, params["convolve"].T, params["convolve_bias"]).relu()
    active = active * present
    mean = active.sum(dim=1) / present.sum(dim=1).clip(1)
    pooled = functional.dropout(torch.cat([active.max(dim=1).values, mean], dim=-1), DROPOUT, noisy)
    hidden = (pooled @ params["hidden"] + params["hidden_bias"]).relu()
    return hidden @ params["output"] + params["output_bias"]


def push(params: Params, x: Tensor, tokens: Tensor, labels: Tensor) -> Tensor:
    """Return the small change to each sentence that misleads the network most.

    Training against it keeps a verdict from resting on one word's exact vector.
    """
    wrong_way = ((1 - 2 * labels) * (labels >= 0))[:, :HEADS]
    start = x.detach().requires_grad_()
    (slope,) = torch.autograd.grad((forward(params, start, tokens) * wrong_way).sum(), start)
    # The length stays in the gradient. Held fixed, it makes the network underfit badly.
    length = x.square().sum(dim=-1).mean().sqrt()
    steepness = (slope.square().sum(dim=(1, 2), keepdim=True) + 1e-12).sqrt()
    return length * (PUSH * slope / steepness)


def loss(params: Params, x: Tensor, tokens: Tensor, labels: Tensor) -> Tensor:
    words, gates = x.split([WIDTH, GATE_WIDTH], dim=-1)
    scores = forward(params, words + push(params, words, tokens, labels), tokens, noisy=True)
    emphasis = torch.where(labels > 0, GATE_RECALL_WEIGHT, 1) * GATE_WEIGHT
    emphasis[:, :HEADS] = 1
    return functional.binary_cross_entropy_with_logits(
        torch.hstack([scores, gate(params, gates, tokens)]),
        labels.clip(SMOOTHING / 10, 1 - SMOOTHING),
        weight=emphasis * (labels >= 0),
        reduction="sum",
    )


def hash_table(spellings: dict[str, int]) -> bytes:
    """Lay the vocabulary out for lookup by hash."""
    slots = np.zeros(1 << SLOT_BITS, "<u4")
    for spelling, row in spellings.items():
        if row == 0:
            continue
        state = 14695981039346656037
        for byte in spelling.encode():
            state = (state ^ byte) * 1099511628211 % 2**64
        state = state * 0x9E3779B97F4A7C15 % 2**64
        slot = state >> (64 - SLOT_BITS)
        while slots[slot]:
            slot = (slot + 1) % len(slots)
        check = (state >> (32 - SLOT_BITS)) % 2**32 >> ROW_BITS
        slots[slot] = check << ROW_BITS | row
    return slots.tobytes()
