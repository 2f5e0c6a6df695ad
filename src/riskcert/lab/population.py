"""What the lab needs from a world whose true risks it knows."""

from typing import NamedTuple, Protocol

from numpy.random import Generator

from riskcert.bounds.common import Floats
from riskcert.certificate import Sample


class Winner(NamedTuple):
    """In `times` repetitions, the best observed candidate had these losses and this true risk."""

    sample: Sample
    risk: float
    times: int


class Population(Protocol):
    """Candidates that can be scored on fresh examples at will. Scores are held as losses."""

    @property
    def name(self) -> str: ...

    @property
    def examples(self) -> int: ...

    @property
    def candidates(self) -> int: ...

    @property
    def range(self) -> tuple[float, float]: ...

    def draw(self, random: Generator) -> tuple[Floats, Floats]:
        """A table of losses, examples by candidates, and each column's true risk."""

    def winners(self, random: Generator, repetitions: int) -> list[Winner]:
        """The best column of each of that many tables."""
