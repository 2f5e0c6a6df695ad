"""PAC-Bayes bounds on a Gibbs predictor. Their `cost` is KL(posterior‖prior) + ln(1/delta)."""

import math
from collections.abc import Callable

import numpy as np

from riskcert.bounds import kl
from riskcert.bounds.common import Floats, check_cost, scaled_mean
from riskcert.certificate import Sample

# From a mean loss in [0, 1], the number of examples and the cost.
Margin = Callable[[float, int, float], float]


def mcallester_margin(observed: float, examples: int, cost: float) -> float:
    """Not clipped to the range. One example proves nothing."""
    check_cost(cost)
    return math.sqrt((cost + math.log(examples)) / (2 * (examples - 1))) if examples > 1 else 1.0


def kl_margin(observed: float, examples: int, cost: float) -> float:
    check_cost(cost)
    return kl.inverse(observed, (cost + math.log(2 * math.sqrt(examples))) / examples) - observed


MARGINS: dict[str, Margin] = {"mcallester": mcallester_margin, "pac-bayes-kl": kl_margin}


def upper(sample: Sample, cost: float, margin: Margin) -> float:
    """For independent examples, each with its loss averaged over the posterior."""
    observed = scaled_mean(sample)
    return sample.hi - sample.width * max(0.0, 1 - observed - margin(observed, sample.size, cost))


def divergence(posterior: Floats, log_prior: Floats) -> float:
    """KL(posterior‖prior) in nats. The prior stays in logs, since a weight may underflow."""
    held = posterior > 0
    return max(0.0, math.fsum(posterior[held] * (np.log(posterior[held]) - log_prior[held])))


def gibbs(losses: Floats, log_prior: Floats, inverse_temperature: float) -> Floats:
    """The posterior that is proportional to prior·exp(-λ·loss)."""
    logits = log_prior - inverse_temperature * losses
    weights: Floats = np.exp(logits - logits.max())
    return weights / math.fsum(weights)


def best_inverse_temperature(
    losses: Floats, log_prior: Floats, examples: int, confidence: float, margin: Margin
) -> float:
    """The λ with the lowest bound, for mean losses in [0, 1]. `confidence` is ln(1/delta)."""

    def bound(inverse_temperature: float) -> float:
        posterior = gibbs(losses, log_prior, inverse_temperature)
        observed = min(1.0, float(posterior @ losses))
        return observed + margin(observed, examples, divergence(posterior, log_prior) + confidence)

    # The bound need not have one minimum, so a grid comes first, and finer ones around its best.
    low, high = 0.1, 100.0 * examples
    for points in (33, 9, 9, 9):
        grid = np.geomspace(low, high, points).tolist()
        best = min(range(points), key=[bound(each) for each in grid].__getitem__)
        low, high = grid[max(best - 1, 0)], grid[min(best + 1, points - 1)]
    return float(f"{grid[best]:.3g}")
