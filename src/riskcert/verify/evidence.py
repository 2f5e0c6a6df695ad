"""Checking that what a claim reports is what its evidence shows."""

from collections.abc import Sequence

from flint import ctx

from riskcert.certificate import (
    Candidates,
    Claim,
    Entry,
    PriorWeights,
    Sample,
    Subsample,
    TableSummary,
    sign,
)
from riskcert.certificate.sample import MOST_DISTINCT_VALUES
from riskcert.errors import VerificationError, quoted
from riskcert.verify.claims import PRECISION
from riskcert.verify.inequalities import mean_of


def rounding_allowance(lo: float, hi: float) -> float:
    """How far two float means of the same values may differ. No bound depends on it."""
    return 1e-13 * max(abs(lo), abs(hi))


def check_sample(claim: Claim, sample: Sample, entries: Sequence[Entry], slack: float) -> None:
    """`slack` is how far the observed mean may lie below the histogram, beyond rounding."""
    draws = [entry for entry in entries if isinstance(entry, Subsample)]
    examples = draws[0].population if draws else sample.size
    if claim.examples != examples:
        raise VerificationError(
            f"it reports {claim.examples:,} examples, but the evidence has {examples:,}"
        )
    direction = sign(claim.relation)
    if claim.observed != direction * sample.mean or not _mean_fits(sample, slack):
        raise VerificationError(f"its observed value {claim.observed} disagrees with the evidence")
    useless = sample.hi if claim.guessing is None else direction * claim.guessing
    if claim.vacuous != (direction * claim.bound >= useless):
        truth = "is not" if claim.vacuous else "is"
        raise VerificationError(f"its bound {truth} vacuous, but it says otherwise")


def check_table(
    claim: Claim, sample: Sample, entries: Sequence[Entry], table: TableSummary
) -> None:
    if table.means.get(claim.subject) != claim.observed:
        raise VerificationError(
            f"the table has no column {quoted(claim.subject)} with mean {claim.observed}"
        )
    if table.rows != sample.size:
        raise VerificationError(f"the table has {table.rows:,} rows, the sample {sample.size:,}")
    if any(isinstance(entry, Subsample) for entry in entries):
        raise VerificationError("a table is all of the data, so it cannot be a subsample")
    ends = sorted(sign(claim.relation) * end for end in (sample.lo, sample.hi))
    if ends != [table.lo, table.hi]:
        raise VerificationError("the sample's range differs from the table's")
    if not any(_covers(entry, table) for entry in entries):
        raise VerificationError(
            f"its ledger does not pay for all {len(table.means):,} candidates in the table"
        )


def _covers(entry: Entry, table: TableSummary) -> bool:
    if isinstance(entry, PriorWeights):
        return table.means.keys() <= entry.weights.keys()
    return isinstance(entry, Candidates) and entry.count >= len(table.means)


def _mean_fits(sample: Sample, slack: float) -> bool:
    if sample.rounded and sample.size <= MOST_DISTINCT_VALUES:
        return False
    # A rounded value came from somewhere above the entry before it.
    lowest = (sample.lo, *sample.values[:-1]) if sample.rounded else sample.values
    allowance = rounding_allowance(sample.lo, sample.hi)
    with ctx.workprec(PRECISION):
        least, most = mean_of(lowest, sample.counts), mean_of(sample.values, sample.counts)
        return least - allowance - slack <= sample.mean <= most + allowance
