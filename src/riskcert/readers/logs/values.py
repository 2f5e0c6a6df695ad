"""What a logged value means."""

import json
import math
from collections.abc import Iterable, Mapping

from riskcert.errors import InputError, quoted

GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_WORDS = {"yes": 1.0, "true": 1.0, "pass": 1.0, "no": 0.0, "false": 0.0, "fail": 0.0}


def score_in(value: object) -> float | None:
    """NaN for an unscored example, and None for something that is not one number."""
    if value is None:
        return math.nan
    if isinstance(value, str):  # lm-eval writes numpy's float32 and booleans as text
        value = GRADES.get(value, _WORDS.get(value.strip().lower(), value))
    if not isinstance(value, int | float | str):
        return None
    try:
        return float(value)
    except (ValueError, OverflowError):
        return None


def group_in(fields: Mapping[str, object], group_by: str | None, place: str) -> str | None:
    if group_by is None:
        return None
    value = fields.get(group_by)
    if value is None or value == "" or value != value:
        raise InputError(
            f"{place}: no value of {quoted(group_by)} for --group-by; every example needs one, "
            f"and this one has the fields {listed(fields)}"
        )
    return value.strip() if isinstance(value, str) else json.dumps(value, sort_keys=True)


def listed(names: Iterable[object], most: int = 40) -> str:
    every = list(names)
    rest = f" and {len(every) - most:,} more" if len(every) > most else ""
    return ", ".join(map(quoted, every[:most])) + rest
