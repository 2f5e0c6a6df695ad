"""What a language model's certificate rests on."""

from riskcert.certificate import Assumption
from riskcert.certify.language.claims import Setting
from riskcert.certify.language.measuring import TOLERANCE


def assumptions_for(setting: Setting) -> list[Assumption]:
    tokenisation = setting.corpus.summary.tokenisation
    in_range = f"Every token lies in the vocabulary of {tokenisation.vocabulary:,}."
    arithmetic = f"Losses in float32 are within {TOLERANCE} bits of exact (sampled in float64)."
    independent = "The documents are independent draws from the distribution that matters."
    decoder = "The message format"
    if tokenisation.kind != "bytes":
        decoder += " and the tokenizer were"
    else:
        decoder += " was"
    settings = "The level, delta and documents were not chosen by their results."
    drawn = "The subsample, seeded by a hash of the weights, is random and was drawn once."
    found = [
        Assumption(kind="in-range", status="checked", statement=in_range),
        Assumption(kind="arithmetic", status="checked", statement=arithmetic),
    ]
    if setting.level == "document":
        found.append(Assumption(kind="independent", status="declared", statement=independent))
    decoder += " fixed without this corpus."
    found.append(Assumption(kind="fixed-candidates", status="declared", statement=decoder))
    found.append(Assumption(kind="fixed-settings", status="declared", statement=settings))
    if setting.subsample is not None:
        found.append(Assumption(kind="random-draw", status="declared", statement=drawn))
    return found
