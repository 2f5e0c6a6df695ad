"""The facts that a certificate pays for. Entries say what happened; they carry no price."""

import hashlib
from collections.abc import Iterable, Iterator
from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, RootModel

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


Entry = Annotated[
    Candidates | PriorWeights | Message | Length | Share | Shifts | Subsample,
    Field(discriminator="kind"),
]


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
