"""Prior weights: a name and a weight for each candidate, read as exact fractions."""

import os
import re
from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import Any

from riskcert.errors import InputError, quoted
from riskcert.readers.text import is_blank, read_rows

Weights = str | os.PathLike[str] | Mapping[Any, Any]

_WEIGHT = re.compile(
    r"(?P<number>[+-]?([0-9]{1,400}/0*[1-9][0-9]{0,400}"
    r"|([0-9]{1,9}[.,]?[0-9]{0,400}|[.,][0-9]{1,400})([eE][+-]?[0-9]{1,3})?))\s*(?P<percent>%)?"
)
# Eleven floats of 1/11 sum to a hair above 1.
_FLOAT_EXCESS = Fraction(1, 10**14)


def read_weights(weights: Weights) -> dict[str, Fraction]:
    """Positive weights that sum to at most 1. They are never scaled up."""
    if isinstance(weights, str | os.PathLike):
        source, rows = str(weights), _file_rows(weights)
    else:
        source = "the weights"
        rows = ((source, str(name).strip(), str(each)) for name, each in dict(weights).items())
    found: dict[str, Fraction] = {}
    for place, name, text in rows:
        weight = _weight(text)
        if weight is None or weight <= 0:
            raise InputError(
                f"{place}: the weight of {quoted(name)} is {quoted(text)}; give a number above 0, "
                "such as 0.25 or 1/4"
            )
        if name in found:
            raise InputError(f"{place}: the name {quoted(name)} is repeated; give it one weight")
        found[name] = weight
    total = sum(found.values(), Fraction(0))
    if total > 1 + _FLOAT_EXCESS:
        shown = f"{float(total):.15g}" if total < 1e300 else "over 1e300"
        raise InputError(
            f"{source}: the weights sum to {shown}; divide them by their sum, so that it is at "
            "most 1"
        )
    if total > 1:
        return {name: weight * (1 - _FLOAT_EXCESS) for name, weight in found.items()}
    return found


def _file_rows(path: str | os.PathLike[str]) -> Iterator[tuple[str, str, str]]:
    rows = [(line, cells) for line, cells in read_rows(path) if not is_blank(cells)]
    for index, (line, cells) in enumerate(rows):
        place = f"{path}, line {line}"
        if len(cells) < 2 or not is_blank(cells[2:]):
            raise InputError(
                f"{place}: {quoted(','.join(cells))} is not two cells; give a name and a weight"
            )
        name, text = cells[0].strip(), cells[1].strip()
        is_header = index == 0 and re.match(r"[^\W\d]", text)
        if not is_header:
            yield place, name, text


def _weight(text: str) -> Fraction | None:
    match = _WEIGHT.fullmatch(text)
    if match is None:
        return None
    return Fraction(match["number"].replace(",", ".")) / (100 if match["percent"] else 1)
