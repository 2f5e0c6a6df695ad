"""Generated certificates, and the means to edit one as a forger would."""

import json
from fractions import Fraction

import numpy as np
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from theorem_cases import SUBJECT

import riskcert
from riskcert.certificate import Assumption
from riskcert.certificate.loading import parse
from riskcert.certify.issue import Question, certify
from riskcert.certify.search import COUNTING

DECLARED = [
    Assumption(kind=kind, status="declared", statement="As in the test.")
    for kind in ("independent", "fixed-candidates", "fixed-settings")
]


def repeatable(examples):
    return settings(
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=[HealthCheck.too_slow],
    )


def certificate_for(case, sample, candidates=1, delta=0.05):
    """A certificate with no table, so that any theorem and any histogram can be used."""
    entries = case.entries(sample, candidates)
    question = Question(SUBJECT, "loss", "at_most", case.theorem, sample, entries)
    return certify([question], delta, DECLARED)


@st.composite
def selections(draw):
    """What `select` issues, over its options and a few kinds of table."""
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    rows, columns = draw(st.sampled_from([1, 4, 30, 120])), draw(st.integers(1, 4))
    steps = draw(st.sampled_from([1, 4, 1024]))
    lo, hi = draw(st.sampled_from([(0, 1), (1, 2), (-50, 50)]))
    table = lo + (hi - lo) * np.round(steps * rng.beta(0.5, 1, (rows, columns))) / steps
    weights = {str(column): Fraction(1, 2 ** (column + 1)) for column in range(columns)}
    return riskcert.select(
        **{draw(st.sampled_from(["scores", "losses"])): table},
        **draw(st.sampled_from([{}, {"candidates": 1000}, {"weights": weights}])),
        range=(lo, hi),
        delta=draw(st.sampled_from([0.05, 0.3, 1e-6])),
        method=draw(st.sampled_from(COUNTING)),
        two_sided=draw(st.booleans()),
    )


def document_of(certificate):
    return json.loads(certificate.to_json())


def as_is(document):
    return parse(json.dumps(document))


def resealed(document):
    """With a fresh digest, which anyone can compute, so that only the proof can object."""
    return as_is(document).sealed()
