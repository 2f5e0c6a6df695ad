"""GPT-2's transformer, written out here so that a message means the same in every release."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import torch
from torch import Tensor
from torch.nn import functional

from riskcert.certificate.language import MOST_VOCABULARY
from riskcert.codec.matrices import Levels
from riskcert.codec.stream import MessageError, Reader, Writer
from riskcert.nn.lm.architecture import Architecture, Predictor
from riskcert.nn.lm.windows import Batch
from riskcert.nn.parametrizations import KINDS, Expansion, Parametrization, Weight, Weights

MOST_SIDE = 4096
MOST_SEED = 2**32 - 1
# A few bytes can describe any size. These allow GPT-2 small: trained whole with its own
# vocabulary, or through LoRA with one of 2^18 tokens.
_MOST_WEIGHTS = 3 * 10**8
_MOST_MOVED = 2**27
_LOGITS_AT_ONCE = 2**26
_SPREAD = 0.02
_NAMES = {"full": "all weights", "lora": "LoRA", "subspace": "a subspace", "sublora": "SubLoRA"}


@dataclass(frozen=True)
class Transformer(Architecture):
    """The embedding has `spare` rows beyond the vocabulary, which no token uses."""

    layers: int
    heads: int
    head_width: int
    spare: int
    parametrization: Parametrization
    matrix_kind: ClassVar = Levels

    def __post_init__(self) -> None:
        weights = self.parameters + self.window * self.heads * self.head_width
        moved = self.parametrization.size(self.layout())
        if weights > _MOST_WEIGHTS or moved > _MOST_MOVED:
            raise MessageError(
                f"a transformer of {weights:,} weights that trains {moved:,} is over the limits of "
                f"{_MOST_WEIGHTS:,} and {_MOST_MOVED:,}; use a smaller vocabulary, or SubLoRA"
            )

    def write(self, writer: Writer) -> None:
        how = self.parametrization
        shape = (self.window, self.layers, self.heads, self.head_width, self.spare)
        for number in (*shape, KINDS.index(how.kind), how.seed):
            writer.number(number)
        if how.has_subspace:
            writer.number(how.side)

    @classmethod
    def read(cls, reader: Reader, vocabulary: int) -> Self:
        window, layers = reader.number(1, 4096), reader.number(1, 64)
        heads, head_width = reader.number(1, 64), reader.number(1, 256)
        spare = reader.number(0, MOST_VOCABULARY)
        how = Parametrization(KINDS[reader.number(0, len(KINDS) - 1)], reader.number(0, MOST_SEED))
        if how.has_subspace:
            how = Parametrization(how.kind, how.seed, reader.number(1, MOST_SIDE))
        return cls(vocabulary, window, layers, heads, head_width, spare, how)

    def layout(self) -> dict[str, Weight]:
        width = self.heads * self.head_width
        table = (self.vocabulary + self.spare, width)
        residual = _SPREAD / math.sqrt(2 * self.layers)
        layout = {
            "tokens": Weight(table, _SPREAD),
            "positions": Weight((self.window, width), _SPREAD),
        }

        def add(name: str, weight: Weight) -> None:
            layout[name] = weight
            layout[f"{name}.bias"] = Weight((1, width if weight.centre else weight.shape[0]))

        for layer in range(self.layers):
            add(f"{layer}.norm1", Weight((1, width), centre=1.0))
            for name in ("query", "key", "value"):
                add(f"{layer}.{name}", Weight((width, width), _SPREAD, adapted=name != "key"))
            add(f"{layer}.mix", Weight((width, width), residual))
            add(f"{layer}.norm2", Weight((1, width), centre=1.0))
            add(f"{layer}.widen", Weight((4 * width, width), _SPREAD))
            add(f"{layer}.narrow", Weight((width, 4 * width), residual))
        add("norm", Weight((1, width), centre=1.0))
        return layout | {"head": Weight(table, adapted=True, tied="tokens")}

    def shapes(self) -> list[tuple[int, int]]:
        return [self.parametrization.coded_shape(self.layout())]

    def predictor(self, dtype: torch.dtype, device: torch.device) -> Predictor:
        expand = Expansion(self.parametrization, self.layout(), dtype)
        built: list[tuple[Tensor, Weights]] = []

        def predict(
            matrices: Sequence[Tensor], batch: Batch, tolerance: float | None
        ) -> tuple[Tensor, Tensor | None]:
            if matrices[0].requires_grad:
                weights = expand(matrices)
            else:  # a finished model builds its weights once
                if not built or built[0][0] is not matrices[0]:
                    built[:] = [(matrices[0], expand(matrices))]
                weights = built[0][1]
            states, head = self.states(weights, batch.inputs.T), weights["head"][: self.vocabulary]
            # The logits of one long window can outgrow memory when the vocabulary is large.
            span = max(1, _LOGITS_AT_ONCE // (len(states) * self.vocabulary))
            nats, ranks = [], []
            for start in range(0, states.shape[1], span):
                logits = functional.linear(states[:, start : start + span], head)
                targets = batch.targets.T[:, start : start + span, None]
                nats.append(-logits.log_softmax(-1).gather(-1, targets)[..., 0].T)
                if tolerance is not None:
                    ranks.append((logits >= logits.gather(-1, targets) - tolerance).sum(-1).T)
            return torch.cat(nats), torch.cat(ranks) if ranks else None

        return predict

    def states(self, weights: Weights, inputs: Tensor) -> Tensor:
        """What the head turns into logits, for inputs of shape (windows, time)."""

        def linear(name: str, x: Tensor) -> Tensor:
            return functional.linear(x, weights[name], weights[f"{name}.bias"][0])

        def norm(name: str, x: Tensor) -> Tensor:
            scale, bias = weights[name][0], weights[f"{name}.bias"][0]
            return functional.layer_norm(x, scale.shape, scale, bias, eps=1e-5)

        x = (
            functional.embedding(inputs, weights["tokens"])
            + weights["positions"][: inputs.shape[1]]
        )
        for layer in range(self.layers):
            normed = norm(f"{layer}.norm1", x)
            query, key, value = (
                linear(f"{layer}.{name}", normed)
                .view(*inputs.shape, self.heads, -1)
                .transpose(1, 2)
                for name in ("query", "key", "value")
            )
            attended = functional.scaled_dot_product_attention(query, key, value, is_causal=True)
            x = x + linear(f"{layer}.mix", attended.transpose(1, 2).flatten(2))
            widened = linear(f"{layer}.widen", norm(f"{layer}.norm2", x))
            x = x + linear(f"{layer}.narrow", functional.gelu(widened))
        return norm("norm", x)

    def describe(self) -> str:
        return (
            f"GPT-2 transformer, {self.layers} layers of width {self.heads * self.head_width}, "
            f"trained through {_NAMES[self.parametrization.kind]} "
            f"({math.prod(self.shapes()[0]):,} numbers)"
        )

    @property
    def parameters(self) -> int:
        """As nanoGPT counts them: the tied head once, and the positions not at all."""
        counted = (
            each for name, each in self.layout().items() if name not in ("positions", "head")
        )
        return sum(math.prod(weight.shape) for weight in counted)

    @property
    def outputs(self) -> int:
        return self.vocabulary
