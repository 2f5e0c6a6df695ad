"""A certificate on one screen."""

from decimal import Decimal

from riskcert.certificate import Candidates, Certificate, Claim, PriorWeights, Sample, sign
from riskcert.certify.margin import margin_parts
from riskcert.report.words import (
    counted,
    guarantee,
    nearest,
    outward,
    places_for,
    printable,
    vacuous,
)

LEVELS = {
    "arithmetic": "every bound follows from the evidence in the file.\n"
    "The data was not read. Add --data to compare the evidence with it.",
    "replay": "every bound follows from the evidence in the file,\n"
    "and the evidence matches the data.",
}


def describe_selection(certificate: Certificate) -> str:
    claim = certificate.claims[0]
    places = _places(certificate)
    examples = counted(claim.examples, "example")
    return "\n".join(
        [
            _subject_line(certificate),
            f"Observed   mean {claim.metric} {nearest(claim.observed, places):f} on {examples}",
            "",
            *_guarantees(certificate),
            "",
            *_margin(certificate),
            "",
            *assumption_lines(certificate),
        ]
    )


def describe_verification(certificate: Certificate, level: str) -> str:
    claim = certificate.claims[0]
    return "\n".join(
        [
            f"Verified at level {level}: {LEVELS[level]}",
            "",
            _subject_line(certificate),
            f"Paid for   {_choice(certificate, claim)}, on {counted(claim.examples, 'example')}, "
            f"by {claim.theorem}",
            "",
            *_guarantees(certificate),
            "",
            *assumption_lines(certificate),
        ]
    )


def _subject_line(certificate: Certificate) -> str:
    claim, table = certificate.claims[0], certificate.evidence.table
    best = max if claim.metric == "score" else min
    is_winner = table is not None and claim.observed == best(table.means.values())
    return f"{'Winner' if is_winner else 'Picked'}     {printable(claim.subject)}"


def _places(certificate: Certificate) -> int:
    claim = certificate.claims[0]
    return places_for(certificate.evidence.samples[0].width, claim.bound - claim.observed)


def _margin(certificate: Certificate) -> list[str]:
    """Worked out from the printed figures, so that a reader's own subtraction agrees."""
    claim, places = certificate.claims[0], _places(certificate)
    bound, observed = outward(claim.bound, claim.relation, places), nearest(claim.observed, places)
    total = bound - observed if claim.relation == "at_most" else observed - bound
    choosing = nearest(margin_parts(certificate).choosing, places)
    side = "lower" if claim.relation == "at_least" else "upper"
    which = f" to the {side} bound" if len(certificate.claims) > 1 else ""
    return [
        f"Margin     {total:f}{which}, by {claim.theorem}",
        f"  {total - choosing:f}   from sample size ({counted(claim.examples, 'example')})",
        f"  {choosing:f}   from choosing ({_choice(certificate, claim)})",
    ]


def _guarantees(certificate: Certificate) -> list[str]:
    lines = []
    sentences = _sentences(certificate)
    for sentence in sentences:
        first, sample = sentence[0]
        ends = {sign(first.relation) * end for end in (sample.lo, sample.hi)}
        is_headline = first.subject == certificate.claims[0].subject
        lines.append(
            guarantee(
                certificate.delta,
                first.metric + ("" if is_headline else f" of {printable(first.subject)}"),
                {claim.relation: claim.bound for claim, _ in sentence},
                _places(certificate),
                percent=ends == {0, 1},
            )
        )
        lines += [vacuous(each.relation, len(sentence) > 1) for each, _ in sentence if each.vacuous]
    if len(sentences) > 1:
        lines.append("These hold together, at that one probability.")
    return lines


def _sentences(certificate: Certificate) -> list[list[tuple[Claim, Sample]]]:
    """The claims in order, with the two sides of one mean put together."""
    sentences: list[list[tuple[Claim, Sample]]] = []
    for claim, sample in zip(certificate.claims, certificate.evidence.samples, strict=True):
        if sentences and len(sentences[-1]) == 1 and _are_two_sides(sentences[-1][0][0], claim):
            sentences[-1].append((claim, sample))
        else:
            sentences.append([(claim, sample)])
    return sentences


def _are_two_sides(one: Claim, other: Claim) -> bool:
    same_mean = (one.subject, one.metric) == (other.subject, other.metric)
    return same_mean and one.relation != other.relation


def _choice(certificate: Certificate, claim: Claim) -> str:
    choices = []
    for entry in certificate.ledger.named(claim.pays):
        if isinstance(entry, Candidates):
            choices.append(f"1 of {counted(entry.count, 'candidate')}")
        elif isinstance(entry, PriorWeights):
            weight = entry.weights[claim.subject]
            choices.append(f"prior weight {Decimal(weight.numerator) / weight.denominator:.4g}")
    return ", ".join(choices)


def assumption_lines(certificate: Certificate) -> list[str]:
    lines = []
    headings = {"checked": "Checked", "declared": "Declared (assumed: no program can check these)"}
    for status, heading in headings.items():
        statements = [each.statement for each in certificate.assumptions if each.status == status]
        if statements:
            lines += [heading, *(f"  - {printable(statement)}" for statement in statements)]
    return lines
