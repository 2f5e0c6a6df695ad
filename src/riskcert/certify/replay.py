"""Reading a certificate's table again, and comparing."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from riskcert.certificate import Certificate, Sample, TableSummary, sign
from riskcert.errors import InputError, UnreadableError, VerificationError, quoted
from riskcert.readers.table import read_table
from riskcert.verify.evidence import rounding_allowance


def check_replay(certificate: Certificate, data: Any) -> None:
    """Raise VerificationError unless `data` is the certified table, in any order."""
    recorded = certificate.evidence.table
    if recorded is None:
        raise VerificationError("the certificate records no table to compare the data with")
    try:
        table = read_table(data, recorded.lo, recorded.hi, recorded.id_column)
    except UnreadableError:
        raise
    except InputError as error:
        raise VerificationError(f"the data is not the certified table: {error}") from None
    if difference := _difference(recorded, table.summary()):
        raise VerificationError(f"{table.source} is not the certified table: {difference}")
    for claim, sample in zip(certificate.claims, certificate.evidence.samples, strict=True):
        if not _is_histogram_of(sample, sign(claim.relation) * table.columns[claim.subject]):
            raise VerificationError(
                f"the evidence is not the histogram of column {quoted(claim.subject)}"
            )


def _difference(recorded: TableSummary, found: TableSummary) -> str | None:
    if found.rows != recorded.rows:
        return f"it has {found.rows:,} rows, not {recorded.rows:,}"
    if missing := recorded.means.keys() - found.means.keys():
        return f"it has no column {quoted(min(missing))}"
    if extra := found.means.keys() - recorded.means.keys():
        return f"it has the extra column {quoted(min(extra))}"
    for name, mean in recorded.means.items():
        if abs(found.means[name] - mean) > rounding_allowance(recorded.lo, recorded.hi):
            return f"column {quoted(name)} has mean {found.means[name]}, not {mean}"
    if found.digest != recorded.digest:
        return "its columns have the same means, but its cells differ"
    return None


def _is_histogram_of(sample: Sample, values: NDArray[np.float64]) -> bool:
    """Count the values on the sample's own grid, so that replay outlives any rule for grids."""
    if not sample.rounded and not np.isin(values, sample.values).all():
        return False
    cells = np.searchsorted(sample.values, values)
    return tuple(np.bincount(cells, minlength=len(sample.values)).tolist()) == sample.counts
