"""Named columns of unchecked cells, from any source of a wide table."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from riskcert.errors import InputError, UnreadableError, quoted
from riskcert.readers.cells import is_number
from riskcert.readers.text import is_blank, read_rows

# A numeric array, or cells of any type.
Column = NDArray[Any] | Sequence[object]

PANDAS_INDEX = "__index_level_0__"


@dataclass(frozen=True)
class Grid:
    source: str
    names: list[str]
    columns: list[Column]
    lines: list[int] | None = None
    # Lines with nothing in them. Whether they are lost examples depends on there being ids.
    blank_lines: tuple[int, ...] = ()

    def place(self, row: int) -> str:
        return f"row {row + 1}" if self.lines is None else f"line {self.lines[row]}"


def grid_of(table: Any) -> Grid:
    """Accept a path, a pandas or polars frame, a dict of columns, or an array."""
    if isinstance(table, str | os.PathLike):
        return _from_file(Path(table))
    libraries = {kind.__module__.partition(".")[0] for kind in type(table).__mro__}
    if "polars" in libraries:
        return _from_polars("the table", table)
    if "pandas" in libraries:
        return _from_pandas(table)
    if isinstance(table, Mapping):
        return _from_mapping(table)
    cells = _array(table, "the table")
    if cells.ndim not in (1, 2):
        raise InputError(
            f"the table has shape {cells.shape}; give a row for each example and a column for "
            "each candidate"
        )
    columns = [cells] if cells.ndim == 1 else list(cells.T)
    return Grid("the table", [str(index) for index in range(len(columns))], list(columns))


def _from_file(path: Path) -> Grid:
    if path.suffix.lower() not in (".parquet", ".pq"):
        return _from_text(path)
    import polars as pl  # slow to import, and CSV does without it

    try:
        with path.open("rb") as file:  # given a name, polars would expand globs and fetch URLs
            return _from_polars(str(path), pl.read_parquet(file))
    except OSError as error:
        raise UnreadableError.of(path, error) from None
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        reason = quoted(str(error).partition("\n")[0], most=200)
        raise InputError(f"{path}: not valid Parquet ({reason}); write it again") from None


def _from_text(path: Path) -> Grid:
    rows = read_rows(path)
    header_line, header = next(rows, (0, []))
    if not header:
        raise InputError(f"{path}: no rows; give a header of names and a row for each example")
    names = [name.strip() for name in header]
    if _looks_like_data(names, header_line):
        raise InputError(
            f"{path}, line {header_line}: {quoted(' '.join(names))} could be results, not names; "
            "add a header row, or a first column called id"
        )
    lines: list[int] = []
    blank_lines: list[int] = []
    flat: list[str] = []
    for line, cells in rows:
        if is_blank(cells):
            # With one column, an empty line is how an empty cell is written.
            if len(cells) > 1 or len(names) == 1:
                blank_lines.append(line)
        elif len(cells) == len(names):
            lines.append(line)
            flat += cells
        else:
            raise InputError(
                f"{path}, line {line}: the header on line {header_line} has {len(names)} cells, "
                f"but {quoted(','.join(cells), most=40)} has {len(cells)}; give every row one cell "
                "for each column, and delete lines that are not part of the table"
            )
    if len(names) == 1 and lines:
        blank_lines = [line for line in blank_lines if line < lines[-1]]
    columns: list[Column] = [flat[index :: len(names)] for index in range(len(names))]
    return Grid(str(path), names, columns, lines, tuple(blank_lines))


def _looks_like_data(names: list[str], line: int) -> bool:
    """Numbers can be names, such as checkpoint steps, but results look the same."""
    if not all(is_number(name) for name in names):
        return False
    return line > 1 or not all(name.isdigit() for name in names) or set(names) <= {"0", "1"}


def _from_polars(source: str, frame: Any) -> Grid:
    import polars as pl

    whole = pl.DataFrame(frame.collect() if isinstance(frame, pl.LazyFrame) else frame)
    columns = [
        series.to_numpy()
        if (series.dtype.is_numeric() or series.dtype == pl.Boolean)
        and series.dtype not in (pl.Decimal, pl.Int128)
        and not series.has_nulls()
        else series.to_list()
        for series in whole
    ]
    names = ["0"] if isinstance(frame, pl.Series) and not frame.name else whole.columns
    return Grid(source, [name.strip() for name in names], list(columns))


def _from_pandas(frame: Any) -> Grid:
    whole = frame.to_frame() if frame.ndim == 1 else frame
    names = [str(name).strip() for name in whole.columns]
    columns: list[Column] = [series.to_numpy() for _, series in whole.items()]
    if type(whole.index).__name__ != "RangeIndex":
        names.append(PANDAS_INDEX)
        columns.append(whole.index.to_numpy())
    return Grid("the table", names, columns)


def _from_mapping(table: Mapping[Any, Any]) -> Grid:
    names = [str(name).strip() for name in table]
    columns = [_array(cells, f"column {quoted(name)}") for name, cells in table.items()]
    for name, column in zip(names, columns, strict=True):
        if column.ndim != 1 or column.shape != columns[0].shape:
            raise InputError(
                f"the table: column {quoted(name)} has shape {column.shape}; give every column "
                "one value for each example"
            )
    return Grid("the table", names, list(columns))


def _array(cells: Any, what: str) -> NDArray[Any]:
    if isinstance(cells, np.ma.MaskedArray):  # asarray would expose what the mask hides
        return np.array(cells.tolist(), dtype=object)
    try:
        return np.asarray(cells)
    except ValueError:
        raise InputError(f"{what} is ragged; give every row one value for each candidate") from None
