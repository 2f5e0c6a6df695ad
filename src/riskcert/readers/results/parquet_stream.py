"""Parquet files with the same types of column, read as one."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import polars as pl

from riskcert.errors import InputError
from riskcert.readers.arrays import MOST_EXAMPLES
from riskcert.readers.grid import Column, Grid, from_polars, parquet_errors
from riskcert.readers.results.streams import CELLS_AT_ONCE, Totals
from riskcert.readers.values import CellRule

_HEAD_ROWS = 50


def parquet_streams(files: list[Path]) -> list["ParquetStream"]:
    """Only the footers are read."""
    shapes = {}
    for file in files:
        with parquet_errors(file), file.open("rb"):  # for the usual message if it cannot be opened
            scan = _scan([file])
            shapes[file] = scan.collect_schema(), scan.select(pl.len()).collect().item()
    if (rows := sum(count for _, count in shapes.values())) > MOST_EXAMPLES:
        raise InputError(f"{files[0]}: {rows:,} rows in all, past the limit of {MOST_EXAMPLES:,}")
    runs = groupby(files, key=lambda file: shapes[file][0])
    return [ParquetStream({file: shapes[file][1] for file in run}, types) for types, run in runs]


def _scan(files: list[Path]) -> pl.LazyFrame:
    """Absolute paths and no globs, so that polars takes no name for a pattern or a URL."""
    paths = [file.absolute() for file in files]
    return pl.scan_parquet(paths, glob=False, hive_partitioning=False)


class ParquetStream:
    def __init__(self, rows: dict[Path, int], types: pl.Schema) -> None:
        self.files, self._rows = list(rows), rows
        self._positions = {name.strip(): at for at, name in enumerate(types)}
        self.cells = sum(rows.values()) * len(types)

    @property
    def head(self) -> Grid:
        with parquet_errors(self.files[0]):
            return from_polars(str(self.files[0]), _scan(self.files[:1]).head(_HEAD_ROWS))

    def survey(
        self, keys: list[str], names: list[str], rule: CellRule, totals: Totals
    ) -> Iterator[Grid]:
        totals.rows += sum(self._rows.values())
        with parquet_errors(self.files[0] if len(self.files) == 1 else self.files[0].parent):
            rest = totals.add_plain(self._columns(self.files, names), names, rule)
        step = max(1, CELLS_AT_ONCE // 8 // max(1, *self._rows.values()))
        for start in range(0, len(rest), step):
            for part in self.read(rest[start : start + step]):
                for name in part.names:
                    totals.add(name, rule.values(part, name))
        yield from self.read(keys) if keys else [Grid(str(self.files[0]), [], [])]

    def read(self, names: list[str]) -> Iterator[Grid]:
        for file in self.files:
            with parquet_errors(file):
                columns: list[Column] = list(self._columns([file], names).collect())
            yield Grid(str(file), names, columns)

    def _columns(self, files: list[Path], names: list[str]) -> pl.LazyFrame:
        return _scan(files).select(pl.nth(self._positions[name]).alias(name) for name in names)
