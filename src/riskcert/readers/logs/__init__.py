"""Evaluation logs of lm-evaluation-harness and Inspect AI, as a table with a column for each run.

Neither tool is imported. Checking the range, filling gaps and averaging groups is left to whoever
turns `Logs` into a table.
"""

from collections.abc import Sequence
from pathlib import Path

from riskcert.readers.logs.finding import find_logs
from riskcert.readers.logs.records import Logs

__all__ = ["Logs", "is_logs", "read_logs"]


def is_logs(paths: Sequence[Path]) -> bool:
    """Whether any path is a log, or a folder with one under it. Only names and heads are read."""
    return any(any(find_logs(path)) for path in paths)


def read_logs(
    paths: Sequence[Path],
    *,
    tasks: Sequence[str] = (),
    metric: str | None = None,
    filter: str | None = None,
    group_by: str | None = None,
) -> Logs:
    """Read every run in these files and folders as one candidate.

    Reading again with the result's `task_names`, `metric` and `filter` gives the same result.

    Args:
        paths: Logs of one tool, or folders to search for them.
        tasks: Names of tasks, or of lm-eval's groups of tasks. Needed where there are several.
        metric: An lm-eval metric or an Inspect scorer. Needed where there are several.
        filter: An lm-eval filter. Needed where there are several.
        group_by: A field of lm-eval's `doc` or of an Inspect sample's `metadata`.

    Raises:
        InputError: A choice is open, or the runs are unfinished, damaged or not comparable.
    """
    raise NotImplementedError
