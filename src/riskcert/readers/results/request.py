"""What the user says about their results, and what reading them gives."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

from riskcert.certificate import Layout, Reading
from riskcert.errors import InputError, quoted
from riskcert.readers.table import Cells


@dataclass(frozen=True)
class Request:
    """The flags of `select` that are about reading. What is left open, the headings decide."""

    id_column: str | None = None
    group_by: str | None = None
    task_column: str | None = None
    candidate_column: str | None = None
    label_column: str | None = None
    ignore: Sequence[str] = ()
    sheet: str | None = None
    files: str | None = None
    tasks: Sequence[str] = ()
    metric: str | None = None
    filter: str | None = None
    average: str | None = None

    def __post_init__(self) -> None:
        allowed = {"files": ("shards", "candidates"), "average": ("examples", "tasks")}
        for flag, choices in allowed.items():
            if (value := getattr(self, flag)) not in (None, *choices):
                raise InputError(f"--{flag} is {quoted(value)}; use {' or '.join(choices)}")

    @classmethod
    def to_repeat(cls, reading: Reading, id_column: str | None, average: str | None) -> Self:
        names = {each.name for each in fields(cls)} - {"files", "tasks"}
        return cls(
            **reading.model_dump(include=names),
            id_column=id_column,
            ignore=reading.ignored or (),
            files="candidates" if reading.layout == "files" else "shards",
            tasks=reading.tasks or (),
            average=average,
        )

    def record(self, layout: Layout, **found: Any) -> Reading:
        """`found` holds the counts, and whatever the data decided."""
        found = {"sheet": self.sheet, "group_by": self.group_by} | found
        return Reading(layout=layout, **{key: each for key, each in found.items() if each != ()})


@dataclass(frozen=True)
class Results:
    """A row of cells for each example, or for each member of a group."""

    source: str
    cells: Cells
    reading: Reading
    has_ids: bool
    groups: list[str] | None
    tasks: list[str] | None
    higher_is_better: bool | None = None
