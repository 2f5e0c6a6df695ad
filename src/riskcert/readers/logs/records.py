"""What reading logs gives."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Tool = Literal["lm-eval", "inspect"]


@dataclass(frozen=True)
class Logs:
    """A row for each (task, example, epoch), in an order that does not depend on the files'."""

    source: str  # the paths as given, for messages
    tool: Tool
    task_names: tuple[str, ...]
    metric: str
    filter: str | None  # None for Inspect
    higher_is_better: bool | None  # None where the logs do not say

    ids: list[str]  # distinct, also across tasks and epochs
    # Rows of one group are not independent: an example's epochs, or the rows that share a value of
    # `group_by`. None where each row stands alone.
    groups: list[str] | None
    tasks: list[str] | None  # None for a single task
    # By run. NaN is an errored or unscored sample. The range is not checked.
    columns: dict[str, NDArray[np.float64]]
    places: dict[str, list[str]]

    files: int  # how many were read
    rows_read: int  # cells of `columns`
    rows_skipped: int  # lines for other filters, and samples that a later attempt replaced
    runs_skipped: int  # runs of other tasks only

    def place(self, name: str, row: int) -> str:
        """A cell's file, and its line or sample: the start of an error message."""
        return self.places[name][row]
