"""A self-delimiting message: a version byte, a length, and that many range-coded words."""

from collections.abc import Sequence
from itertools import pairwise

import constriction
import numpy as np
from numpy.typing import ArrayLike, NDArray

from riskcert.errors import InputError

VERSION = 1
_COIN = constriction.stream.model.Categorical(np.ones(2), perfect=False)

Integers = NDArray[np.int32]


class MessageError(InputError):
    """The bytes are not a message that this release can decode."""


class Writer:
    def __init__(self) -> None:
        self._encoder = constriction.stream.queue.RangeEncoder()

    def symbols(self, symbols: ArrayLike, weights: ArrayLike) -> None:
        """Code indices into `weights`, each at a cost of log2(total weight / its weight) bits."""
        if np.size(weights) > 1:
            self._encoder.encode(np.ascontiguousarray(symbols, np.int32), _table(weights))

    def bits(self, value: int, width: int) -> None:
        for place in reversed(range(width)):
            self._encoder.encode(value >> place & 1, _COIN)

    def number(self, value: int) -> None:
        """Elias's gamma code of value + 1: one bit for 0, and two more for each doubling."""
        self.bits(value + 1, 2 * (value + 1).bit_length() - 1)

    def signed(self, value: int) -> None:
        """0, -1, 1, -2, ... as the numbers 0, 1, 2, 3, ..."""
        self.number(2 * abs(value) - (value < 0))

    def increasing(self, values: Sequence[int]) -> None:
        self.number(len(values))
        for before, value in pairwise((-1, *values)):
            self.number(value - before - 1)

    def finish(self) -> bytes:
        words = self._encoder.get_compressed().astype("<u4")
        return _frame(len(words)) + bytes(words.tobytes())


class Reader:
    def __init__(self, message: bytes) -> None:
        if message[:1] != bytes([VERSION]):
            raise MessageError("not a message of a known version; upgrade riskcert if it is newer")
        # No message is a prefix of another, which is what lets its size be its cost.
        start = 2 + (len(message) - 2) % 4  # the frame has 2 to 5 bytes
        if len(message) < start or message[:start] != _frame((len(message) - start) // 4):
            raise MessageError("its length differs from the one that it states")
        words = np.frombuffer(message, "<u4", offset=start).astype(np.uint32)
        self._decoder = constriction.stream.queue.RangeDecoder(words)
        self._bits_left = 32 * len(words)

    def symbols(self, count: int, weights: ArrayLike) -> Integers:
        if np.size(weights) == 1:
            return np.zeros(count, np.int32)
        return self._decode(_table(weights), count)

    def bits(self, width: int) -> int:
        # The range decoder would go on for ever past the last word.
        self._bits_left -= width
        if self._bits_left < 0:
            raise MessageError("it ends before its last field")
        value = 0
        for bit in self._decode(_COIN, width).tolist():
            value = 2 * value + bit
        return value

    def number(self, least: int, most: int) -> int:
        for width in range((most + 1).bit_length()):
            if self.bits(1):
                value = 2**width + self.bits(width) - 1
                if least <= value <= most:
                    return int(value)
                break
        raise MessageError(f"it holds a number outside the limits of {least:,} to {most:,}")

    def signed(self, most: int) -> int:
        code = self.number(0, 2 * most)
        return -(code + 1) // 2 if code % 2 else code // 2

    def increasing(self, most_values: int, below: int) -> tuple[int, ...]:
        values = [-1]
        for _ in range(self.number(0, most_values)):
            values.append(values[-1] + 1 + self.number(0, below - values[-1] - 2))
        return tuple(values[1:])

    def _decode(self, table: object, count: int) -> Integers:
        try:
            return np.asarray(self._decoder.decode(table, count))
        except AssertionError:  # how constriction reports words that no encoder writes
            raise MessageError("its content is not a valid range code") from None


def first_message(content: bytes) -> bytes:
    """The message that `content` starts with, by the length that it states."""
    words = 0
    for place, digit in enumerate(content[1:5]):
        words |= digit % 128 << 7 * place
        if digit < 128:
            break
    return content[: len(_frame(words)) + 4 * words]


def _frame(words: int) -> bytes:
    """The version, then the count of words in base 128, low digits first (LEB128)."""
    digits = []
    while words >= 128:
        digits.append(128 | words % 128)
        words //= 128
    return bytes([VERSION, *digits, words])


def _table(weights: ArrayLike) -> object:
    return constriction.stream.model.Categorical(np.asarray(weights, np.float64), perfect=False)
