"""Random numbers that are the same on every machine and in every release.

numpy and torch promise no such thing, so everything here is a plain function of SHAKE-256.
"""

import hashlib
import math

import numpy as np
from numpy.typing import NDArray


def uniform(key: str, shape: tuple[int, ...]) -> NDArray[np.float32]:
    """Values spread evenly over (-1, 1), each exact in float32."""
    words = np.frombuffer(_stream(key, 4 * math.prod(shape)), "<u4")
    odd = (words >> 8 | 1).astype(np.float32)
    return np.asarray(odd * 2**-23 - 1, np.float32).reshape(shape)


def integers(key: str, count: int, below: int) -> NDArray[np.int64]:
    """Independent draws from 0 to below - 1. Words past the last whole cycle are skipped."""
    limit = 2**63 - 2**63 % below
    drawn = count
    while True:
        words = np.frombuffer(_stream(key, 8 * drawn), "<u8") >> 1
        kept = words[words < limit][:count]
        if len(kept) == count:
            return np.asarray(kept % below, np.int64)
        drawn *= 2


def permutation(key: str, size: int) -> NDArray[np.intp]:
    return np.argsort(np.frombuffer(_stream(key, 8 * size), "<u8"), kind="stable")


def orthonormal(key: str, rows: int, columns: int) -> NDArray[np.float64]:
    """Gram–Schmidt on the columns of a uniform matrix."""
    basis, triangle = np.linalg.qr(uniform(key, (rows, columns)).astype(np.float64))
    # LAPACK leaves each column's sign open; a positive diagonal fixes it.
    return np.where(np.diag(triangle) < 0, -basis, basis)


def fast_stream(key: str) -> np.random.PCG64:
    """For long draws. numpy does promise PCG64's raw words for a seed."""
    return np.random.PCG64(int.from_bytes(_stream(key, 32), "little"))


def open_unit(stream: np.random.PCG64, count: int) -> NDArray[np.float64]:
    """Values spread evenly over (0, 1): the odd multiples of 2^-53."""
    return np.asarray((stream.random_raw(count) >> 11 | 1).view(np.int64) * 2.0**-53, np.float64)


def _stream(key: str, size: int) -> bytes:
    return hashlib.shake_256(key.encode()).digest(size)
