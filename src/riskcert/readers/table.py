"""A wide result table: a row for each example and a column for each candidate."""

import hashlib
import json
import math
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from riskcert.certificate import Missing, TableSummary
from riskcert.certificate.sample import order_free_mean
from riskcert.errors import InputError, quoted
from riskcert.readers.cells import CellError, MissingCellError, cell_value
from riskcert.readers.grid import Column, Grid, grid_of
from riskcert.readers.ids import id_positions

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Table:
    """Every value lies from `lo` to `hi`, and no id or name is repeated.

    `gaps` marks the missing cells of each column that has any. In `columns`, they hold `fill`.
    """

    source: str
    columns: dict[str, Floats]
    lo: float
    hi: float
    has_ids: bool
    id_column: str | None
    fill: float | None = None
    gaps: dict[str, NDArray[np.bool_]] = field(default_factory=dict)

    @property
    def rows(self) -> int:
        return len(next(iter(self.columns.values())))

    @cached_property
    def means(self) -> dict[str, float]:
        return {name: order_free_mean(column) for name, column in self.columns.items()}

    @cached_property
    def digest(self) -> str:
        digest = hashlib.sha256(json.dumps(sorted(self.columns), separators=(",", ":")).encode())
        digest.update(self.sorted_cells().data)
        return digest.hexdigest()

    def filled(self, name: str, fill: float) -> Floats:
        """The column, with `fill` in its gaps."""
        column = self.columns[name]
        return np.where(self.gaps[name], fill, column) if name in self.gaps else column

    def sorted_cells(self) -> Floats:
        """The same bytes for any order of rows or columns, with NaN in the gaps."""
        columns = [self.filled(name, math.nan) for name in sorted(self.columns)]
        cells = np.ascontiguousarray(np.column_stack(columns), ">f8")
        cells.view(f"S{8 * len(columns)}").sort(axis=0)  # each row as one string of bytes
        return cells

    def summary(self) -> TableSummary:
        missing = None
        if self.fill is not None and self.gaps:
            counts = {name: int(gaps.sum()) for name, gaps in self.gaps.items()}
            missing = Missing(fill=self.fill, counts=counts)
        return TableSummary(
            rows=self.rows,
            lo=self.lo,
            hi=self.hi,
            means=self.means,
            id_column=self.id_column,
            missing=missing,
            digest=self.digest,
        )


def read_table(
    table: Any, lo: float, hi: float, id_column: str | None = None, fill: float | None = None
) -> Table:
    """Read a CSV or Parquet file, a frame, a dict of columns or an array.

    A missing value is refused, unless `fill` gives the worst value to put in its place.
    """
    grid = grid_of(table)
    if not grid.columns or len(grid.columns[0]) == 0:
        raise InputError(f"{grid.source}: no rows; give a row for each example")
    _check_names(grid)
    ids = id_positions(grid, id_column)
    if grid.blank_lines and not ids:
        raise InputError(
            f"{grid.source}, line {grid.blank_lines[0]}: every cell is empty, and without ids "
            "this could be an unscored example; fill it in, with NA for --missing worst, or "
            "delete the line"
        )
    columns = {
        name: _values(grid, position, lo, hi, gaps_allowed=fill is not None)
        for position, name in enumerate(grid.names)
        if position not in ids and name
    }
    if not columns:
        raise InputError(f"{grid.source}: no candidates; add a column of results for each")
    found = Table(grid.source, columns, lo + 0.0, hi + 0.0, bool(ids), id_column)
    if fill is None:
        return found
    gaps = {name: gaps for name, values in columns.items() if (gaps := np.isnan(values)).any()}
    filled = {name: np.where(gaps[name], fill + 0.0, columns[name]) for name in gaps}
    return replace(found, columns=columns | filled, fill=fill + 0.0, gaps=gaps)


def _check_names(grid: Grid) -> None:
    for name, count in Counter(filter(None, grid.names)).items():
        if count > 1:
            first = grid.names.index(name)
            raise InputError(
                f"{grid.source}: the name {quoted(name)} is repeated, in columns {first + 1} and "
                f"{grid.names.index(name, first + 1) + 1}; give each candidate its own name"
            )
    for position, name in enumerate(grid.names[1:], start=1):
        if not name and any(str(cell).strip() for cell in grid.columns[position]):
            raise InputError(
                f"{grid.source}: column {position + 1} has values but no name; give the table one "
                "header row, with a name for every column"
            )


def _values(grid: Grid, position: int, lo: float, hi: float, gaps_allowed: bool) -> Floats:
    column = grid.columns[position]
    values = _plain_numbers(column)
    # Whatever the quick reading did not accept gets the careful one, once for each spelling.
    known: dict[str, float] = {}
    for row in np.flatnonzero(~((values >= lo) & (values <= hi))).tolist():
        cell = column[row]
        if (spelling := repr(cell)) not in known:
            try:
                known[spelling] = cell_value(cell, lo, hi)
            except CellError as error:
                if not (gaps_allowed and isinstance(error, MissingCellError)):
                    place = f"{grid.place(row)}, column {quoted(grid.names[position])}"
                    raise InputError(f"{grid.source}, {place}: {error}") from None
                known[spelling] = math.nan
        values[row] = known[spelling]
    return values + 0.0  # -0.0 becomes 0.0


def _plain_numbers(column: Column) -> Floats:
    """The column as floats if that is simple, and otherwise NaN throughout."""
    if isinstance(column, np.ndarray) and column.dtype.kind in "biuf":
        return column.astype(np.float64)
    try:
        if "_" not in "".join(column):  # type: ignore[arg-type]  # float() reads 0_1 as 1
            return np.array(column, dtype=np.float64)
    except (TypeError, ValueError):
        pass
    return np.full(len(column), np.nan)
