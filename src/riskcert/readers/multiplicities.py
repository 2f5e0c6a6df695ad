"""How often the examples of a data set repeat, from a 64-bit hash of each."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

_HASHES_IN_MEMORY = 2**21

Hashes = NDArray[np.uint64]


def multiplicities(hashes: Hashes) -> dict[int, int]:
    """For each c, the number of distinct hashes that appear exactly c times.

    It counts one residue class at a time, so that only a part of a mapped file is ever in memory.
    """
    starts = range(0, len(hashes), _HASHES_IN_MEMORY)
    found: Counter[int] = Counter()
    for residue in range(len(starts)):
        blocks = (hashes[start : start + _HASHES_IN_MEMORY] for start in starts)
        found.update(_merged([_counted(block[block % len(starts) == residue]) for block in blocks]))
    return dict(found)


def _merged(parts: list[tuple[Hashes, NDArray[np.int32]]]) -> dict[int, int]:
    distinct = _counted(np.concatenate([values for values, _ in parts]))[0]
    totals = np.zeros(len(distinct), np.int64)
    for values, counts in parts:
        totals[np.searchsorted(distinct, values)] += counts
    times, items = _counted(totals.view(np.uint64))
    return dict(zip(times.tolist(), items.tolist(), strict=True))


def _counted(values: Hashes) -> tuple[Hashes, NDArray[np.int32]]:
    """Sorts in place, at a fraction of the memory of `np.unique`."""
    values.sort()
    is_edge = np.ones(len(values) + 1, bool)
    is_edge[1:-1] = values[1:] != values[:-1]
    edges = np.flatnonzero(is_edge).astype(np.int32)
    return values[is_edge[:-1]], edges[1:] - edges[:-1]
