"""Generalization certificates: proven bounds for models picked or trained on the data at hand."""

# ruff: noqa: E402
from importlib import import_module

# `riskcert.verify` names a subpackage and a function. Python binds a subpackage to its parent on
# first import, so that must happen here, before the function takes the name.
import_module("riskcert.verify")

from riskcert.api import Verification, select, verify
from riskcert.certificate import Assumption, Certificate, Claim, Ledger, Sample, load
from riskcert.certify.formulas import (
    gibbs_posterior,
    massart_bound,
    pac_bayes_bound,
    rademacher_bound,
    rademacher_complexity,
)
from riskcert.certify.predictor import GibbsPredictor
from riskcert.errors import (
    InputError,
    RequirementError,
    RiskcertError,
    VerificationError,
)
from riskcert.lab.results import Simulation
from riskcert.lab_api import simulate
from riskcert.language_api import Score, lm, score
from riskcert.report_api import html_report
from riskcert.version import __version__

__all__ = [
    "Assumption",
    "Certificate",
    "Claim",
    "GibbsPredictor",
    "InputError",
    "Ledger",
    "RequirementError",
    "RiskcertError",
    "Sample",
    "Score",
    "Simulation",
    "Verification",
    "VerificationError",
    "__version__",
    "gibbs_posterior",
    "html_report",
    "lm",
    "load",
    "massart_bound",
    "pac_bayes_bound",
    "rademacher_bound",
    "rademacher_complexity",
    "score",
    "select",
    "simulate",
    "verify",
]
