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
from riskcert.certificate.language import (
    CorpusSummary,
    LanguageEvidence,
    Level,
    ModelSummary,
    Smoothing,
    Tokenisation,
)
from riskcert.certificate.ledger import (
    Candidates,
    Entry,
    Ledger,
    Length,
    Message,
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
    "CorpusSummary",
    "Entry",
    "Evidence",
    "LanguageEvidence",
    "Ledger",
    "Length",
    "Level",
    "Message",
    "Metric",
    "ModelSummary",
    "PriorWeights",
    "Provenance",
    "Relation",
    "Sample",
    "Share",
    "Shifts",
    "Smoothing",
    "Subsample",
    "TableSummary",
    "Tokenisation",
    "load",
    "sign",
]
