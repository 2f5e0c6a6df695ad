"""A large wide table, read without holding it: once for its sums, then only the columns in use."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np

from riskcert.errors import InputError, UnreadableError
from riskcert.readers.grid import Grid
from riskcert.readers.results.files import stacked
from riskcert.readers.table import LARGE_CELLS, Cells, Columns
from riskcert.readers.values import CellRule, Floats

if TYPE_CHECKING:
    import polars as pl

CELLS_AT_ONCE = 2**25


@dataclass
class Totals:
    rows: int = 0
    sums: Counter[str] = field(default_factory=Counter)  # of the cells that are present
    gaps: Counter[str] = field(default_factory=Counter)

    def add(self, name: str, values: Floats) -> None:
        self.sums.update({name: np.nansum(values).item()})
        self.gaps[name] += int(np.isnan(values).sum())

    def add_plain(self, frame: "pl.LazyFrame", names: list[str], rule: CellRule) -> list[str]:
        """Add the columns of plain numbers in the range. The others need a careful reading."""
        import polars as pl

        types = dict(frame.collect_schema())
        positions = {name: at for at, name in enumerate(types)}
        # A sum of 32-bit floats loses counts, and one of wide integers can overflow.
        narrow = (pl.Boolean, pl.Int8, pl.UInt8, pl.Int16, pl.UInt16, pl.Float64)
        plain = [name for name in names if types[name] in narrow or types[name].is_numeric()]
        plain = [name for name in plain if types[name] != pl.Decimal]
        asked = []
        for at, name in enumerate(plain):
            cells = pl.nth(positions[name])  # a name could be taken for a pattern
            total = (cells if types[name] in narrow else cells.cast(pl.Float64)).sum()
            facts = (total, cells.min(), cells.max(), cells.null_count())
            asked += [each.alias(f"{at}.{kind}") for kind, each in enumerate(facts)]
        row = frame.select(asked).collect(engine="streaming").row(0) if asked else ()
        done = set()
        for at, name in enumerate(plain):
            total, least, most, gaps = row[4 * at : 4 * at + 4]
            in_range = least is not None and rule.lo <= least <= most <= rule.hi and total == total
            if in_range and (rule.gaps_allowed or not gaps):
                self.sums.update({name: total})
                self.gaps[name] += gaps
                done.add(name)
        return [name for name in names if name not in done]


class Stream(Protocol):
    """One file, or several that can be read as one."""

    files: list[Path]

    @property
    def head(self) -> Grid:
        """The first rows."""

    def survey(
        self, keys: list[str], names: list[str], rule: CellRule, totals: Totals
    ) -> Iterator[Grid]:
        """Check the columns `names` and add them to the totals. Yield the columns `keys`."""

    def read(self, names: list[str]) -> Iterator[Grid]:
        """These columns, a part of the rows at a time. Only after the survey."""


def read_streams(
    source: str, streams: Sequence[Stream], keys: list[str], names: list[str], rule: CellRule
) -> tuple[Grid, Cells]:
    """The columns `keys`, unchecked, and the results."""
    totals, stamps = Totals(), _stamps(streams)
    parts = [part for each in streams for part in each.survey(keys, names, rule, totals)]
    reader = _Reader(source, streams, sorted(names), totals.rows, rule, stamps)
    if totals.rows * len(names) <= LARGE_CELLS:
        cells = Cells.held(reader.load(names))
    else:
        sums = {name: float(totals.sums[name]) for name in names}
        gaps = {name: totals.gaps[name] for name in names if totals.gaps[name]}
        cells = Cells(Columns(names, reader.column), totals.rows, gaps, sums)
    return stacked(source, parts), cells


@dataclass
class _Reader:
    source: str
    streams: Sequence[Stream]
    names: list[str]  # sorted, as whoever needs many columns asks for them
    rows: int
    rule: CellRule
    stamps: list[tuple[int, int]]
    held: dict[str, Floats] = field(default_factory=dict)
    misses: int = 0

    def column(self, name: str) -> Floats:
        """The first few are read alone. Whoever asks for more gets the next ones read too."""
        if name not in self.held:
            room = max(2, CELLS_AT_ONCE // self.rows)
            start = bisect_left(self.names, name)
            wanted = self.names[start : start + min(room, 8 ** max(0, self.misses - 1))]
            self.misses = min(self.misses + 1, 10)
            if len(self.held) + len(wanted) > room:
                self.held.clear()
            self.held |= self.load(wanted)
        return self.held[name]

    def load(self, names: list[str]) -> dict[str, Floats]:
        columns, start = {name: np.empty(self.rows) for name in names}, 0
        self._check_unchanged()
        for part in (part for each in self.streams for part in each.read(names)):
            for name, column in columns.items():
                column[start : start + part.rows] = self.rule.values(part, name)
            start += part.rows
        self._check_unchanged()
        return columns

    def _check_unchanged(self) -> None:
        if _stamps(self.streams) != self.stamps:
            raise InputError(f"{self.source}: changed while it was read; wait until it is complete")


def _stamps(streams: Sequence[Stream]) -> list[tuple[int, int]]:
    try:
        found = [file.stat() for each in streams for file in each.files]
    except OSError as error:
        raise UnreadableError.of(error.filename, error) from None
    return [(each.st_size, each.st_mtime_ns) for each in found]
