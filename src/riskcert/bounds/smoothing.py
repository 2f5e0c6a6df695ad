"""Mixing a language model with uniform guessing, which gives its loss a range."""

import math

import numpy as np
from numpy.typing import NDArray

from riskcert.bounds.common import Floats
from riskcert.certificate import Smoothing

_OUTWARD = 1e-12  # far above the error of a logarithm, so that the range holds the true one


def loss_range(smoothing: Smoothing, vocabulary: int) -> tuple[float, float]:
    """The ends between which the smoothed loss lies, in bits a token."""
    alpha = float(smoothing.alpha)
    hi = math.log2(vocabulary / alpha) + _OUTWARD
    if smoothing.per == "document":
        return 0.0, hi
    return max(0.0, -math.log2(1 - alpha + alpha / vocabulary) - _OUTWARD), hi


def mixed_bits(
    bits: Floats, tokens: NDArray[np.int64] | int, alpha: float, vocabulary: int
) -> Floats:
    """Bits a token under the mixture, for texts of `tokens` tokens that cost the model `bits`."""
    guessed = math.log2(alpha) - tokens * math.log2(vocabulary)
    return np.asarray(-np.logaddexp2(math.log2(1 - alpha) - bits, guessed) / tokens)
