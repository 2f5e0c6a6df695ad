"""A column of features as numbers. No range is declared, so the column settles its own commas."""

import re
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from riskcert.errors import InputError, quoted
from riskcert.readers.arrays import Origin
from riskcert.readers.cells import is_absent, is_number
from riskcert.readers.grid import Column

_THOUSANDS = re.compile(r"[+−-]?[1-9][0-9]{0,2},[0-9]{3}")
_GROUPED = re.compile(r"[+−-]?[0-9]{1,3}([.,'\s][0-9]{3})+([.,][0-9]+)?")
_WHOLE = re.compile(r"[+−-]?[0-9]+")
_PLAIN = "write numbers with a decimal point and no separator"


def number_in(text: str) -> Decimal | None:
    """The exact number that stripped text spells, if any. A comma marks decimals."""
    text = text.replace("−", "-").lower()
    if text in ("true", "false"):
        return Decimal(text == "true")
    if not is_number(text):
        return None
    digits = text.replace(",", ".")
    return Decimal(digits[:-1].strip()).scaleb(-2) if digits.endswith("%") else Decimal(digits)


def column_numbers(column: Column, origin: Origin) -> NDArray[Any]:
    """Integers if every cell is written as one, and otherwise floats, which may not be finite."""
    if isinstance(column, np.ndarray) and column.dtype.kind in "biuf":
        return column
    cells = list(column)
    if (plain := _plain_numbers(cells)) is not None:
        return plain
    texts = ["" if cell is None else str(cell).strip() for cell in cells]
    spellings = dict.fromkeys(texts)
    numbers = {text: number_in(text) for text in spellings}
    for text, number in numbers.items():
        if number is None:
            raise InputError(f"{origin.at(texts.index(text))}: {_fault(text)}")
    _check_commas(list(spellings), texts, origin)
    whole = all(_WHOLE.fullmatch(text) and abs(numbers[text] or 0) < 2**63 for text in spellings)
    return np.array([numbers[text] for text in texts], np.int64 if whole else np.float64)


def _plain_numbers(cells: list[Any]) -> NDArray[Any] | None:
    """The quick reading, for text that Python reads as people do."""
    try:
        joined = "".join(cells)
    except TypeError:
        return None
    if "_" not in joined:  # float() reads 0_1 as 1
        for dtype in (np.int64, np.float64):
            try:
                return np.array(cells, dtype)
            except (ValueError, OverflowError):
                continue
    return None


def _fault(text: str) -> str:
    if is_absent(text) or text == "?":
        what = f"{quoted(text)} is a missing value" if text else "the cell is empty"
        return f"{what}; fill it in with a number, or remove the column"
    if _GROUPED.fullmatch(text):
        return f"{quoted(text)} has a thousands separator; {_PLAIN}"
    return (
        f"{quoted(text)} is not a number; correct it, code the column as numbers (a 0/1 column "
        "for each category), or remove the column"
    )


def _check_commas(spellings: list[str], texts: list[str], origin: Origin) -> None:
    """Commas mark decimals if one of them can mean nothing else, and no cell has a point."""
    commas = [text for text in spellings if "," in text]
    unclear = [text for text in commas if _THOUSANDS.fullmatch(text)]
    points = [text for text in spellings if "." in text]
    if unclear and len(unclear) == len(commas):
        raise InputError(
            f"{origin.at(texts.index(unclear[0]))}: the comma in {quoted(unclear[0])} could mark "
            f"decimals or thousands; {_PLAIN}"
        )
    if commas and points:
        raise InputError(
            f"{origin.at(texts.index(commas[0]))}: {quoted(commas[0])} has a comma, but "
            f"{quoted(points[0])} in the same column has a point; {_PLAIN}"
        )
