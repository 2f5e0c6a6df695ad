"""The facts that a certificate pays for. Entries say what happened; they carry no price."""

import hashlib
from collections.abc import Iterable, Iterator, Set
from fractions import Fraction
from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, RootModel, model_validator

from riskcert.certificate.record import Count, Digest, ExampleCount, Portion, Record


class Candidates(Record):
    """The subject is one of `count` candidates, fixed before the data and weighted equally."""

    kind: Literal["candidates"] = "candidates"
    name: str = "candidates"
    count: Count


class PriorWeights(Record):
    """The subject is one of these candidates, whose weights were fixed before the data."""

    kind: Literal["prior-weights"] = "prior-weights"
    name: str = "prior-weights"
    weights: dict[str, Portion]


class Message(Record):
    """The subject is the model that a self-delimiting message of `size` bytes decodes to."""

    kind: Literal["message"] = "message"
    name: str
    size: ExampleCount
    digest: Digest

    @classmethod
    def of(cls, name: str, content: bytes) -> Self:
        return cls(name=name, size=len(content), digest=hashlib.sha256(content).hexdigest())


class Length(Record):
    """The number of examples was not fixed beforehand, and turned out to be `count`."""

    kind: Literal["length"] = "length"
    name: str = "length"
    count: ExampleCount


class Share(Record):
    """Each claim that names this entry may fail with this fraction of delta."""

    kind: Literal["share"] = "share"
    name: str = "share"
    fraction: Portion


class Shifts(Record):
    """The log-mean bound took the best of these shifts, listed before the data."""

    kind: Literal["shifts"] = "shifts"
    name: str = "shifts"
    values: Annotated[tuple[Annotated[float, Field(gt=0)], ...], Field(min_length=1, max_length=64)]


class Subsample(Record):
    """The sample was drawn with replacement from `population` examples.

    `compared` settings were scored on that draw, which takes `fraction` of the claim's share.
    For log-mean, `shift` was picked from the claim's shifts before the draw.
    """

    kind: Literal["subsample"] = "subsample"
    name: str = "subsample"
    population: ExampleCount
    compared: Count
    fraction: Portion
    shift: Annotated[float, Field(gt=0)] | None = None


class Anchor(Record):
    """The subject was split into `scale` times the average of all `count` candidates, and the rest.

    The average pays for no choice, and takes `fraction` of the claim's share.
    """

    kind: Literal["anchor"] = "anchor"
    name: str = "anchor"
    count: Count
    fraction: Portion
    scale: Portion


class FinitePosterior(Record):
    """Weights on the candidates of `prior`. No claim depends on the λ that they were made with."""

    family: Literal["finite"] = "finite"
    weights: dict[str, Portion]
    prior: Annotated[Candidates | PriorWeights, Field(discriminator="kind")]
    inverse_temperature: float | None = None


class Divergence(Record):
    """The subject draws from `posterior`, whose KL from a prior fixed first is at most `nats`.

    The theorems use `nats` alone. The verifier checks it against the posterior, by its family.
    """

    kind: Literal["divergence"] = "divergence"
    name: str = "divergence"
    nats: Annotated[float, Field(ge=0)]
    posterior: FinitePosterior


class RandomSigns(Record):
    """All `count` candidates were fitted to every sign vector, or to `draws` random ones.

    Draws take `fraction` of the claim's share.
    """

    family: Literal["signs"] = "signs"
    count: Count
    draws: Annotated[int, Field(ge=1, le=10**4)] | None = None
    fraction: Portion | None = None

    @model_validator(mode="after")
    def _pays_for_its_draws(self) -> Self:
        if (self.draws is None) != (self.fraction is None):
            raise ValueError("draws and their fraction of delta go together")
        return self


class Complexity(Record):
    """The subject is in a class fixed first, whose empirical Rademacher complexity is `value`.

    That is an upper figure, for losses scaled to a range of width 1. `source` says how it was got.
    """

    kind: Literal["complexity"] = "complexity"
    name: str = "complexity"
    value: Annotated[float, Field(ge=0)]
    source: RandomSigns


Entry = Annotated[
    Candidates
    | PriorWeights
    | Message
    | Length
    | Share
    | Shifts
    | Subsample
    | Anchor
    | Divergence
    | Complexity,
    Field(discriminator="kind"),
]


def is_exactly(choice: Candidates | PriorWeights, names: Set[str]) -> bool:
    """Whether the choice is among these candidates, and leaves no room for another."""
    if isinstance(choice, Candidates):
        return choice.count == len(names)
    # Three floats of 1/3 fall a hair short of 1.
    return choice.weights.keys() == names and sum(choice.weights.values()) > 1 - Fraction(1, 10**12)


class Ledger(RootModel[tuple[Entry, ...]]):
    """Every choice that looked at the data, and every split of delta."""

    model_config = ConfigDict(frozen=True, strict=True)

    def __iter__(self) -> Iterator[Entry]:  # type: ignore[override]
        return iter(self.root)

    def __len__(self) -> int:
        return len(self.root)

    def __getitem__(self, index: int) -> Entry:
        return self.root[index]

    def named(self, names: Iterable[str]) -> list[Entry]:
        wanted = set(names)
        return [entry for entry in self if entry.name in wanted]
