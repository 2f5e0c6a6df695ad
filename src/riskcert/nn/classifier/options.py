"""The choices that a user can make about a run."""

from dataclasses import dataclass
from numbers import Integral
from typing import get_args

from riskcert.certificate.classifier import Method
from riskcert.errors import InputError, check_delta, check_finite, quoted

MOST_SEED = 2**32 - 1
MOST_SIDE = 1024
MOST_WIDTH = 4096
MOST_DEPTH = 32
_LIMITS = {
    "steps": (0, 10**9),
    "width": (1, MOST_WIDTH),
    "depth": (1, MOST_DEPTH),
    "dimension": (0, MOST_SIDE**2),
    "candidates": (1, 10**300),
    "seed": (0, MOST_SEED),
}
_TRAIN_FRACTION = 0.8


@dataclass(frozen=True)
class Options:
    """None leaves a choice to riskcert. `riskcert.net` describes each."""

    method: Method = "compress"
    prior_fraction: float | None = None
    train_fraction: float | None = None
    candidates: int | None = None
    pretrained: bool = False
    width: int | None = None
    depth: int | None = None
    dimension: int | None = None
    steps: int | None = None
    learning_rate: float | None = None
    delta: float = 0.05
    seed: int = 0

    def __post_init__(self) -> None:
        check_delta(self.delta)
        if self.method not in get_args(Method):
            allowed = ", ".join(get_args(Method))
            raise InputError(f"--method is {quoted(self.method)}; use one of {allowed}")
        for name, (least, most) in _LIMITS.items():
            value = getattr(self, name)
            if value is None:
                continue
            if not (isinstance(value, Integral) and least <= int(value) <= most):
                raise InputError(
                    f"--{name} is {value}; give a whole number from {least} to {most:,.10g}"
                )
            object.__setattr__(self, name, int(value))  # numpy's integers are no JSON
        rate = self.learning_rate
        if rate is not None and not 0 < check_finite("--learning-rate", rate) <= 1e30:
            raise InputError(f"--learning-rate is {rate}; give a number above 0, such as 0.01")
        self._check_fraction("--prior-fraction", self.prior_fraction, "pac-bayes")
        self._check_fraction("--train-fraction", self.train_fraction, "holdout")
        if self.train_fraction == 0:
            raise InputError("--train-fraction is 0; give a share above 0, such as 0.8")
        if self.dimension is not None and self.method != "compress":
            raise InputError("--dimension is for --method compress")

    @property
    def set_aside(self) -> float:
        """The share of the data that trains a model or a prior, and certifies nothing."""
        if self.method == "holdout":
            return self.train_fraction or _TRAIN_FRACTION
        return self.prior_fraction or 0.0

    def _check_fraction(self, flag: str, value: float | None, method: Method) -> None:
        if value is None:
            return
        if self.method != method:
            raise InputError(f"{flag} is for --method {method}")
        if not 0 <= check_finite(flag, value) < 1:
            raise InputError(f"{flag} is {value}; give a share below 1, such as 0.8")
