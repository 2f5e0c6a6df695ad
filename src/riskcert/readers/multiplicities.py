"""How often the examples of a data set repeat, from a 64-bit hash of each."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

_HASHES_IN_MEMORY = 2**22

Hashes = NDArray[np.uint64]


def multiplicities(hashes: Hashes) -> dict[int, int]:
    """For each c, the number of distinct hashes that appear exactly c times.

    It counts one residue class at a time, so that only a part of a mapped file is ever in memory.
    """
    starts = range(0, len(hashes), _HASHES_IN_MEMORY)
    found: Counter[int] = Counter()
    for residue in range(len(starts)):
        blocks = (hashes[start : start + _HASHES_IN_MEMORY] for start in starts)
        parts = [_counted(block[block % len(starts) == residue]) for block in blocks]
        distinct, _ = _counted(np.concatenate([values for values, _ in parts]))
        totals = np.zeros(len(distinct), np.int64)
        for values, counts in parts:
            totals[np.searchsorted(distinct, values)] += counts
        times, items = np.unique(totals, return_counts=True)
        found.update(dict(zip(times.tolist(), items.tolist(), strict=True)))
    return dict(found)


def _counted(values: Hashes) -> tuple[Hashes, NDArray[np.int32]]:
    """Sorts in place, at a fraction of the memory of `np.unique`."""
    values.sort()
    is_edge = np.ones(len(values) + 1, bool)
    is_edge[1:-1] = values[1:] != values[:-1]
    return values[is_edge[:-1]], np.diff(np.flatnonzero(is_edge).astype(np.int32))
