"""From a network's last states to each target's loss and rank."""

import torch
from torch import Tensor
from torch.nn import functional


def target_scores(
    states: Tensor,
    weight: Tensor,
    targets: Tensor,
    tolerance: float | None,
    *,
    bias: Tensor | None = None,
    scale: float = 1.0,
    cap: float | None = None,
    low_rank: tuple[Tensor, Tensor] | None = None,
) -> tuple[Tensor, Tensor | None]:
    """Each target's loss in nats and, given a tolerance, its rank.

    The shapes are (tokens, width), (vocabulary, width) and (tokens,), all on one device. The
    logits are `scale * (states @ (weight + up @ down).T + bias)`, where `low_rank` is `(up, down)`,
    and then `cap * tanh(logits / cap)`. A rank counts the logits that reach the target's less
    `tolerance`, its own among them. Only without a tolerance does the loss have a gradient.
    """
    logits = functional.linear(states, weight, bias)
    if low_rank is not None:
        up, down = low_rank
        logits = logits + states @ down.T @ up.T
    logits = scale * logits
    if cap is not None:
        logits = cap * torch.tanh(logits / cap)
    nats = functional.cross_entropy(logits, targets, reduction="none")
    if tolerance is None:
        return nats, None
    return nats.detach(), (logits >= logits.gather(1, targets[:, None]) - tolerance).sum(1)
