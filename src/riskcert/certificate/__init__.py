"""Data only: samples, ledgers, claims, certificates and their JSON."""

from riskcert.certificate.document import (
    Assumption,
    Certificate,
    Claim,
    Evidence,
    Metric,
    Provenance,
    Relation,
    TableSummary,
    sign,
)
from riskcert.certificate.ledger import (
    Candidates,
    Entry,
    Ledger,
    PriorWeights,
    Share,
    Shifts,
    Subsample,
)
from riskcert.certificate.loading import load
from riskcert.certificate.sample import Sample

__all__ = [
    "Assumption",
    "Candidates",
    "Certificate",
    "Claim",
    "Entry",
    "Evidence",
    "Ledger",
    "Metric",
    "PriorWeights",
    "Provenance",
    "Relation",
    "Sample",
    "Share",
    "Shifts",
    "Subsample",
    "TableSummary",
    "load",
    "sign",
]
