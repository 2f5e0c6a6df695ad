"""Certify language models on the WordNet glosses, and replay the certificates.

    python benchmarks/wordnet.py [CASE ...]

Needs Debian's `wordnet-base`. The cases that start with "wordnet" are kept in certificates/.
Exits with 1 if a target is missed.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from runs import CERTIFICATES, riskcert, verdict

from riskcert import load

PAPER = ["--recipe", "paper"]
CASES = {
    "wordnet-document": [],
    "wordnet-token": ["--level", "token"],
    "wordnet-document-paper": PAPER,
    **{kind: [*PAPER, "--parametrization", kind] for kind in ("subspace", "lora", "full")},
}
TARGETS = {"wordnet-document": 3.90, "wordnet-token": 2.80}  # bits a token
MOST_SECONDS, MOST_REPLAY_SECONDS, MOST_GIGABYTES = 900, 120, 2


def write_glosses(wordnet: Path, corpus: Path) -> None:
    """Lines that start with a space are the licence."""
    with corpus.open("w", encoding="utf-8") as out:
        for part in ("noun", "verb", "adj", "adv"):
            for line in (wordnet / f"data.{part}").read_text(encoding="utf-8").splitlines():
                if not line.startswith(" "):
                    print(line.partition("|")[2].strip(), file=out)


def measure(name: str, corpus: Path, out: Path) -> bool:
    _, run = riskcert("lm", corpus, "--out", out, "--overwrite", *CASES[name])
    _, replay = riskcert("verify", out / "certificate.json", "--data", corpus)
    claims = load(out / "certificate.json").claims
    met = (
        claims[0].bound <= TARGETS.get(name, claims[0].bound)
        and run.seconds <= MOST_SECONDS
        and replay.seconds <= MOST_REPLAY_SECONDS
        and max(run.gigabytes, replay.gigabytes) <= MOST_GIGABYTES
    )
    print(f"{name}: {(out / 'model.bin').stat().st_size:,} bytes; targets {verdict(met)}")
    print(f"  run {run}; replay {replay}")
    for claim in claims:
        print(
            f"  {claim.subject:8}{claim.metric:15}{claim.observed:7.4f} <= {claim.bound:7.4f}"
            f"  {claim.theorem}",
            flush=True,
        )
    return met


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"of {', '.join(CASES)}; all by default")
    parser.add_argument("--wordnet", type=Path, default=Path("/usr/share/wordnet"))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        corpus = Path(scratch, "wordnet.txt")
        write_glosses(arguments.wordnet, corpus)
        met = [
            measure(name, corpus, Path(CERTIFICATES if "wordnet" in name else scratch, name))
            for name in arguments.cases or CASES
        ]
    sys.exit(int(not all(met)))


if __name__ == "__main__":
    main()
