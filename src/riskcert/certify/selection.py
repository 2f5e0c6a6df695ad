"""The best of N candidates, scored on one evaluation set."""

from dataclasses import dataclass
from difflib import get_close_matches
from fractions import Fraction

from riskcert.bounds.log_mean import default_shifts
from riskcert.certificate import (
    Assumption,
    Candidates,
    Certificate,
    Entry,
    Metric,
    PriorWeights,
    Relation,
    Sample,
    Share,
    Shifts,
    sign,
)
from riskcert.certify.issue import Question, certify
from riskcert.errors import InputError, check_count, quoted
from riskcert.readers.table import Table

THEOREMS = {
    "gaffke": "gaffke/1",
    "kl": "kl/1",
    "log-mean": "log-mean/1",
    "hoeffding": "hoeffding/1",
}


@dataclass(frozen=True)
class Selection:
    """What was tried, and what to certify about it."""

    metric: Metric
    method: str = "gaffke"
    two_sided: bool = False
    pick: str | None = None
    candidates: int | None = None
    weights: dict[str, Fraction] | None = None

    def __post_init__(self) -> None:
        if self.method not in THEOREMS:
            raise InputError(f"the method is {quoted(self.method)}; use {', '.join(THEOREMS)}")
        if self.candidates is not None and self.weights is not None:
            raise InputError(
                "--candidates and --weights both say what was tried; give only the weights, and "
                "leave part of their sum for the candidates that are not shown"
            )


def certify_selection(
    table: Table, selection: Selection, delta: float, source: str | None = None
) -> Certificate:
    choice = _choice(table, selection)
    summary = table.summary()
    relations: list[Relation] = ["at_least", "at_most"]
    if selection.metric == "loss":
        relations.reverse()
    subject = _subject(table, summary.means, selection, sign(relations[0]))
    if not selection.two_sided:
        del relations[1]

    entries: tuple[Entry, ...] = (choice, Share(fraction=Fraction(1, len(relations))))
    if selection.method == "log-mean":
        entries += (Shifts(values=default_shifts(summary.rows, table.hi - table.lo)),)
    theorem = THEOREMS[selection.method]
    questions = []
    for relation in relations:
        lo, hi = sorted((sign(relation) * table.lo, sign(relation) * table.hi))
        sample = Sample.of(sign(relation) * table.columns[subject], lo, hi)
        questions.append(Question(subject, selection.metric, relation, theorem, sample, entries))
    return certify(questions, delta, _assumptions(table, choice), summary, source)


def _choice(table: Table, selection: Selection) -> Candidates | PriorWeights:
    shown = len(table.columns)
    if selection.weights is not None:
        for name in table.columns:
            if name not in selection.weights:
                spare = selection.weights.keys() - table.columns.keys()
                near = get_close_matches(name, spare, n=1)
                hint = f", or correct the name {quoted(near[0])}" if near else ""
                raise InputError(
                    f"{table.source}, column {quoted(name)}: the weights give it none; add a "
                    f"weight for every column{hint}"
                )
        return PriorWeights(weights=selection.weights)
    tried = shown if selection.candidates is None else selection.candidates
    if check_count("--candidates", tried) < shown:
        raise InputError(
            f"{table.source}: --candidates is {tried}, but the table has {shown} candidate "
            f"columns; count every candidate that was tried, at least {shown}"
        )
    return Candidates(count=int(tried))


def _subject(table: Table, means: dict[str, float], selection: Selection, direction: int) -> str:
    if selection.pick is None:
        # Among equals, the larger weight gives the better bound; then the earlier column wins.
        weights = selection.weights or {}
        return min(means, key=lambda name: (direction * means[name], -weights.get(name, 0)))
    if selection.pick not in means:
        nearest = get_close_matches(selection.pick, means, n=3, cutoff=0)
        raise InputError(
            f"{table.source}: no candidate {quoted(selection.pick)} for --pick; the nearest "
            f"names are {', '.join(map(quoted, nearest))}"
        )
    return selection.pick


def _assumptions(table: Table, choice: Candidates | PriorWeights) -> list[Assumption]:
    if isinstance(choice, PriorWeights):
        candidates = "The candidates and their weights were fixed without these examples."
    elif choice.count == 1:
        candidates = "The candidate was fixed without these examples; no other was tried."
    else:
        candidates = f"The {choice.count:,} candidates were fixed without these examples; "
        candidates += "no other was tried."
    in_range = f"Every value is present and lies from {table.lo:g} to {table.hi:g}."
    independent = "The examples are independent draws from the distribution that matters."
    settings = "The range, method, delta and examples were not chosen by their results."
    ids = Assumption(kind="distinct-ids", status="checked", statement="No example id is repeated.")
    return [
        Assumption(kind="in-range", status="checked", statement=in_range),
        *([ids] if table.has_ids else []),
        Assumption(kind="independent", status="declared", statement=independent),
        Assumption(kind="fixed-candidates", status="declared", statement=candidates),
        Assumption(kind="fixed-settings", status="declared", statement=settings),
    ]
