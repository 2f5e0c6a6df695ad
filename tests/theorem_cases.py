"""The theorems that the contract suite runs over, and how to ask each for a bound or a proof."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

from riskcert.bounds.log_mean import default_shifts
from riskcert.bounds.subsample import draw_fraction
from riskcert.certificate import Candidates, Claim, Sample, Share, Shifts, Subsample
from riskcert.certify.theorems import upper_bound
from riskcert.verify.claims import is_proved

SUBJECT = "model"


def histogram(values, counts, lo=0.0, hi=1.0):
    """A Sample from its counts, which may be 0 or far too large to list."""
    kept = {float(value): int(count) for value, count in zip(values, counts, strict=True) if count}
    mean = sum(Fraction(value) * count for value, count in kept.items()) / sum(kept.values())
    return Sample(
        lo=float(lo),
        hi=float(hi),
        values=tuple(kept),
        counts=tuple(kept.values()),
        mean=float(mean),
        rounded=False,
    )


@dataclass(frozen=True)
class Case:
    """One theorem, used as the product uses it: through a ledger."""

    theorem: str
    # The entries that it needs beside a choice and a share, from (sample, candidates).
    own_entries: Callable = lambda sample, candidates: ()
    # If set, the sample is drawn with replacement from a data set this many times its size.
    population_factor: int | None = None
    pays_for_choosing: bool = True

    def entries(self, sample, candidates=1, extra=()):
        choice = Candidates(count=candidates if self.pays_for_choosing else 1)
        return (choice, Share(fraction=Fraction(1)), *self.own_entries(sample, candidates), *extra)

    def upper(self, sample, candidates=1, delta=0.05, extra=()):
        entries = self.entries(sample, candidates, extra)
        return upper_bound(self.theorem, sample, SUBJECT, entries, delta)

    def proves(self, sample, bound, candidates=1, delta=0.05, extra=()):
        claim = Claim(
            subject=SUBJECT,
            metric="loss",
            relation="at_most",
            bound=float(bound),
            observed=sample.mean,
            examples=sample.size,
            theorem=self.theorem,
            vacuous=False,
            pays=(),
        )
        return is_proved(claim, sample, self.entries(sample, candidates, extra), delta)


def _shifts(sample, candidates):
    return (Shifts(values=default_shifts(sample.size, sample.width)),)


def _draw(sample, candidates):
    population = 2 * sample.size
    fraction = draw_fraction(population, sample.size)
    return (Subsample(population=population, compared=candidates, fraction=fraction),)


def _shifted_draw(sample, candidates):
    shifts = (sample.width / 4, sample.width)
    [draw] = _draw(sample, candidates)
    return Shifts(values=shifts), draw.model_copy(update={"shift": shifts[1]})


# A new theorem joins every contract test with one line here.
CASES = {
    case.theorem: case
    for case in [
        Case("hoeffding/1"),
        Case("kl/1"),
        Case("gaffke/1"),
        Case("log-mean/1", _shifts),
        Case("hoeffding-subsample/1", _draw, population_factor=2),
        Case("log-mean-subsample/1", _shifted_draw, population_factor=2),
    ]
}

# The usual error bars, put around a winner as if it had been the only model.
CONTROLS = {
    f"uncorrected {theorem}": Case(theorem, pays_for_choosing=False)
    for theorem in ("gaffke/1", "hoeffding/1")
}


def hair(sample, bound):
    """A step too small to matter to anyone, and larger than the float bounds' own error."""
    return 1e-6 * abs(bound - sample.mean) + 1e-12 * sample.width + 4 * math.ulp(bound)
