"""One cell's content as a number in the declared range."""

import math
import re
from decimal import Decimal
from numbers import Real

import numpy as np

from riskcert.errors import quoted

_NUMBER = re.compile(
    r"(?P<digits>[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][+-]?[0-9]{1,4})?)\s*(?P<percent>%)?"
)
_GROUPED = re.compile(r"[+-]?[0-9]{1,3}([.,'\s][0-9]{3})+([.,][0-9]+)?")
_TRUTH = {"true": 1.0, "false": 0.0}
_VERDICTS = {
    **dict.fromkeys(("pass", "passed", "correct", "yes"), 1.0),
    **dict.fromkeys(("fail", "failed", "incorrect", "no"), 0.0),
}
_ABSENT = {
    *("", "nan", "na", "n/a", "<na>", "null", "none"),
    *("#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"),  # a spreadsheet's errors
}


class CellError(Exception):
    """What is wrong with a cell, and the remedy. The caller adds where the cell is."""


class MissingCellError(CellError):
    """The cell holds no result."""


def cell_value(cell: object, lo: float, hi: float) -> float:
    if isinstance(cell, int):
        value = float(Decimal(cell))  # which has an infinity to overflow to
    elif isinstance(cell, Real | Decimal | np.bool_):
        value = float(cell)
    else:
        value = _text_value("" if cell is None else str(cell).strip(), lo, hi)
    if math.isnan(value):
        empty = cell is None or not str(cell).strip()
        raise MissingCellError(
            f"{'the cell is empty' if empty else quoted(cell) + ' is a missing value'}; score that "
            "example or give --missing worst, because dropping it would bias the result"
        )
    if not lo <= value <= hi:
        raise CellError(
            f"{quoted(cell)} is outside the range {lo:g} to {hi:g}; correct it, or declare every "
            "value that the metric can take with --range LO HI"
        )
    return value


def is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text) is not None or text.lower() in _TRUTH


def is_verdict(text: str) -> bool:
    return text.lower() in _VERDICTS


def is_absent(text: str) -> bool:
    return text.lower() in _ABSENT


def _text_value(text: str, lo: float, hi: float) -> float:
    if is_absent(text):
        return math.nan
    if text.lower() in _TRUTH:
        return _TRUTH[text.lower()]
    if is_verdict(text):
        return _VERDICTS[text.lower()]
    number = _NUMBER.fullmatch(text.replace("−", "-"))
    if number is None and _GROUPED.fullmatch(text):
        raise CellError(
            f"{quoted(text)} has a thousands separator; write numbers with a decimal point and "
            "no separator"
        )
    if number is None:
        raise CellError(
            f"{quoted(text)} is not a number; correct it, or if the column is not a candidate, "
            "remove it or name it with --id-column, --group-by, --task-column or --ignore"
        )
    digits, largest = number["digits"], max(abs(lo), abs(hi))
    if "," in digits and largest >= 1000:
        raise CellError(
            f"the comma in {quoted(text)} could mark decimals or thousands; write numbers with a "
            "decimal point and no separator"
        )
    digits = digits.replace(",", ".")
    if not number["percent"]:
        return float(digits)
    if largest > 1:
        raise CellError(
            f"{quoted(text)} could mean a fraction or percentage points in the range {lo:g} to "
            f"{hi:g}; remove the percent signs, or leave out --range"
        )
    return float(Decimal(digits).scaleb(-2))
