"""Checking a language model's claims against its corpus, message and smoothing."""

import hashlib
from collections.abc import Sequence

from flint import arb, ctx

from riskcert.certificate import (
    Claim,
    Entry,
    LanguageEvidence,
    Message,
    Sample,
    Smoothing,
    Subsample,
)
from riskcert.certificate.language import TOP_K
from riskcert.errors import VerificationError, quoted
from riskcert.verify.claims import PRECISION, only


def check_claim(
    claim: Claim, sample: Sample, entries: Sequence[Entry], evidence: LanguageEvidence | None
) -> None:
    if evidence is None:
        plain = claim.metric in ("score", "loss") and claim.level is None
        if not plain or claim.guessing is not None:
            raise VerificationError("it is about a language model, but no corpus is recorded")
        return
    if claim.metric not in ("bits_per_token", *TOP_K) or claim.relation != "at_most":
        raise VerificationError("a language model's claim bounds bits or errors from above")
    if claim.level is None:
        raise VerificationError("it must say whether it is about documents or tokens")
    model = evidence.models.get(claim.subject)
    if model is None:
        raise VerificationError(f"the evidence has no model {quoted(claim.subject)}")
    message = only(Message, entries)
    if message.name != claim.subject:
        raise VerificationError("it pays for the message of another model")
    if model.content is not None:
        check_message(bytes.fromhex(model.content), message)
    corpus = evidence.corpus
    counted = corpus.documents if claim.level == "document" else corpus.tokens
    if claim.examples != counted:
        raise VerificationError(
            f"it reports {claim.examples:,} examples, but the corpus has {counted:,} {claim.level}s"
        )
    if claim.level == "token" and model.smoothing.per != "token":
        raise VerificationError("a single token's loss has no range unless each token is smoothed")
    with ctx.workprec(PRECISION):
        _check_scale(claim, sample, model.smoothing, corpus.tokenisation.vocabulary)


def check_message(content: bytes, entry: Message) -> None:
    if len(content) != entry.size:
        raise VerificationError(
            f"the message of {quoted(entry.name)} has {len(content):,} bytes, but the ledger "
            f"pays for {entry.size:,}"
        )
    if hashlib.sha256(content).hexdigest() != entry.digest:
        raise VerificationError(
            f"the message of {quoted(entry.name)} does not match its digest: it was changed"
        )


def mean_slack(
    claim: Claim, sample: Sample, entries: Sequence[Entry], evidence: LanguageEvidence | None
) -> float:
    """How far the observed mean may lie below the histogram, beyond rounding."""
    if evidence is None:
        return 0.0
    # Drawn for tokens, a document stands in the sample for a log-mean, which is above its mean.
    shifted = any(isinstance(each, Subsample) and each.shift is not None for each in entries)
    return sample.width if shifted and claim.level == "token" else 2 * evidence.tolerance


def _check_scale(claim: Claim, sample: Sample, smoothing: Smoothing, vocabulary: int) -> None:
    """The sample's range must hold every possible loss, and guessing must be what it is."""
    if claim.metric in TOP_K:
        lo, hi, guessing = arb(0), arb(1), 1 - arb(TOP_K[claim.metric]) / vocabulary
    else:
        alpha = arb(smoothing.alpha.numerator) / smoothing.alpha.denominator
        likeliest = 1 - alpha + alpha / vocabulary if smoothing.per == "token" else arb(1)
        lo, hi = -likeliest.log_base(2), (vocabulary / alpha).log_base(2)
        guessing = arb(vocabulary).log_base(2)
    if not (lo >= sample.lo and hi <= sample.hi):
        raise VerificationError("its sample's range is narrower than that of the model's loss")
    if claim.guessing is None or not abs(guessing - claim.guessing) < 1e-12:
        raise VerificationError(f"guessing does not score {claim.guessing}")
