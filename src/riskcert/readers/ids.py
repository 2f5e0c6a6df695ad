"""Telling ids from candidates, and checking that no example is counted twice."""

import re
from collections import Counter

from riskcert.errors import InputError, quoted
from riskcert.readers.grid import PANDAS_INDEX, Column, Grid

_INDEX = re.compile(rf"|unnamed: 0|{PANDAS_INDEX}", re.IGNORECASE)
_ID = re.compile(r"(?i:(.*[ _.-])?(id|idx|uid|uuid))|.*[a-z](Id|ID)")
_FIRST_COLUMN_IDS = {"#", "doc", "example", "index", "instance", "item", "question", "row"}
_SUMMARIES = {"average", "avg", "grand total", "mean", "overall", "sum", "total", "totals"}


def id_positions(grid: Grid, id_column: str | None) -> list[int]:
    """The columns that name examples, each checked, with the most telling one first."""
    indexes = [
        position
        for position, name in enumerate(grid.names)
        if _INDEX.fullmatch(name) and (name or position == 0)
    ]
    if id_column is None:
        named = [position for position in range(len(grid.names)) if _is_id(grid, position)]
    elif id_column in grid.names:
        named = [grid.names.index(id_column)]
    else:
        shown = ", ".join(quoted(name) for name in grid.names[:5])
        raise InputError(
            f"{grid.source}: no column {quoted(id_column)} for --id-column; the first are {shown}"
        )
    if id_column is None:
        for position in named + indexes:
            _refuse_scores_as_ids(grid, position)
    # Beside real ids, a frame's index may repeat without harm.
    for position in named or indexes:
        _check_ids(grid, position)
    return named + indexes


def is_summary(label: str) -> bool:
    """Whether a row's label is one that spreadsheets give to a sum of the other rows."""
    return label.lower().rstrip(":") in _SUMMARIES


def _is_id(grid: Grid, position: int) -> bool:
    name = grid.names[position]
    return bool(_ID.fullmatch(name)) or (position == 0 and name.lower() in _FIRST_COLUMN_IDS)


def _refuse_scores_as_ids(grid: Grid, position: int) -> None:
    """A candidate mistaken for ids would go unpaid."""
    head = [str(cell).strip() for cell in grid.columns[position][:20]]
    fractional = [cell for cell in head if re.fullmatch(r"-?[0-9]*[.,][0-9]*[1-9][0-9]*", cell)]
    if fractional:
        raise InputError(
            f"{grid.source}, column {quoted(grid.names[position])}: named like ids, but "
            f"{quoted(fractional[0])} looks like a result; rename it if it is a candidate, or "
            "name the ids with --id-column"
        )


def _check_ids(grid: Grid, position: int) -> None:
    ids = _as_text(grid.columns[position])
    name = grid.names[position]
    column = "the index" if _INDEX.fullmatch(name) else f"column {quoted(name)}"
    if is_summary(ids[-1]):
        raise InputError(
            f"{grid.source}, {grid.place(len(ids) - 1)}: {quoted(ids[-1])} looks like a summary "
            "of the other rows; delete it, or give it another id if it is an example"
        )
    distinct = set(ids)
    if "" in distinct:
        raise InputError(
            f"{grid.source}, {grid.place(ids.index(''))}, {column}: the id is empty; give the "
            "example an id, or delete the row if it is not one"
        )
    if len(distinct) < len(ids):
        repeated = next(each for each, count in Counter(ids).items() if count > 1)
        first = ids.index(repeated)
        raise InputError(
            f"{grid.source}, {grid.place(ids.index(repeated, first + 1))}, {column}: the id "
            f"{quoted(repeated)} is repeated from {grid.place(first)}; repeats are not "
            "independent examples, so average them into one row, or if the rows are different "
            "candidates, give each candidate a column"
        )


def _as_text(column: Column) -> list[str]:
    return ["" if cell is None else str(cell).strip() for cell in column]
