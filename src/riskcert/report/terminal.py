"""A certificate on one screen."""

from decimal import Decimal

from riskcert.certificate import Candidates, Certificate, Claim, PriorWeights, sign
from riskcert.certify.margin import margin_parts
from riskcert.report.words import counted, guarantee, places_for, printable

_LEVELS = {
    "arithmetic": "every bound follows from the evidence in the file.\n"
    "The data was not read. Add --data to compare the evidence with it.",
    "replay": "every bound follows from the evidence in the file,\n"
    "and the evidence matches the data.",
}


def describe_selection(certificate: Certificate) -> str:
    claim = certificate.claims[0]
    places = _places(certificate)
    parts = margin_parts(certificate)
    examples = counted(claim.examples, "example")
    return "\n".join(
        [
            _subject_line(certificate),
            f"Observed   mean {claim.metric} {claim.observed:.{places}f} on {examples}",
            "",
            *_guarantees(certificate),
            "",
            f"Margin     {parts.total:.{places}f}, by {claim.theorem}",
            f"  {parts.sample_size:.{places}f}   from sample size ({examples})",
            f"  {parts.choosing:.{places}f}   from choosing ({_choice(certificate, claim)})",
            "",
            *_assumptions(certificate),
        ]
    )


def describe_verification(certificate: Certificate, level: str) -> str:
    claim = certificate.claims[0]
    return "\n".join(
        [
            f"Verified at level {level}: {_LEVELS[level]}",
            "",
            _subject_line(certificate),
            f"Paid for   {_choice(certificate, claim)}, on {counted(claim.examples, 'example')}, "
            f"by {claim.theorem}",
            "",
            *_guarantees(certificate),
            "",
            *_assumptions(certificate),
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


def _guarantees(certificate: Certificate) -> list[str]:
    lines = []
    headline = certificate.claims[0]
    for claim, sample in zip(certificate.claims, certificate.evidence.samples, strict=True):
        ends = {sign(claim.relation) * end for end in (sample.lo, sample.hi)}
        whose = "" if claim.subject == headline.subject else f" of {printable(claim.subject)}"
        lines.append(
            guarantee(
                certificate.delta,
                claim.metric + whose,
                {claim.relation: claim.bound},
                _places(certificate),
                percent=ends == {0, 1},
            )
        )
        if claim.vacuous:
            lines.append("This bound is vacuous: it says no more than the range itself.")
    if len(certificate.claims) > 1:
        lines.append("These hold together, at that one probability.")
    return lines


def _choice(certificate: Certificate, claim: Claim) -> str:
    choices = []
    for entry in certificate.ledger.named(claim.pays):
        if isinstance(entry, Candidates):
            choices.append(f"1 of {counted(entry.count, 'candidate')}")
        elif isinstance(entry, PriorWeights):
            weight = entry.weights[claim.subject]
            choices.append(f"prior weight {Decimal(weight.numerator) / weight.denominator:.4g}")
    return ", ".join(choices)


def _assumptions(certificate: Certificate) -> list[str]:
    lines = []
    headings = {"checked": "Checked", "declared": "Declared (assumed: no program can check these)"}
    for status, heading in headings.items():
        statements = [each.statement for each in certificate.assumptions if each.status == status]
        if statements:
            lines += [heading, *(f"  - {printable(statement)}" for statement in statements)]
    return lines
