"""How long work tells a caller where it has got to."""

import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

Advance = Callable[[int], object]
# Takes a title, the total if it is known, and how much of that is done already.
Progress = Callable[[str, int | None, int], AbstractContextManager[Advance]]


@contextmanager
def silent(title: str, total: int | None, done: int) -> Iterator[Advance]:
    yield lambda amount: None


@contextmanager
def bars(title: str, total: int | None, done: int) -> Iterator[Advance]:
    """A bar with the time left, on standard error. In a log, a line every half minute."""
    from tqdm import tqdm

    interval = 0.2 if sys.stderr.isatty() else 30
    is_large = total is None or total >= 10**5
    with tqdm(
        desc=title, total=total, initial=done, unit="", unit_scale=is_large, mininterval=interval
    ) as bar:
        yield bar.update
