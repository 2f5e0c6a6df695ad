"""Time `riskcert select` on a real table, and `riskcert verify` on a million examples.

    python benchmarks/selection_speed.py swebench-verified.csv

Every time is that of a whole process. Exits with 1 if a target is missed.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

EXAMPLES = 1_000_000
RISKCERT = [sys.executable, "-m", "riskcert"]


@dataclass(frozen=True)
class Case:
    name: str
    command: list[str]
    target: float | None = None  # seconds


def write_million(path: Path) -> None:
    """Two candidates with spread-out scores, so that the histogram is as large as it gets."""
    random = np.random.default_rng(0)
    scores = {"a": random.beta(2, 2, EXAMPLES), "b": random.beta(3, 2, EXAMPLES)}
    pl.DataFrame({"id": np.arange(EXAMPLES)} | scores).write_csv(path, float_precision=9)


def cases(table: Path, scratch: Path) -> list[Case]:
    """A baseline, then the cases that are compared with it."""
    million, certificate = str(scratch / "million.csv"), str(scratch / "million.json")
    write_million(Path(million))
    select, verify = [*RISKCERT, "select", "--scores", "--out"], [*RISKCERT, "verify", certificate]
    read_csv = f"import csv; rows = list(csv.reader(open({million!r})))"
    return [
        Case("baseline: import numpy", [sys.executable, "-c", "import numpy"]),
        Case(f"select {table.name}", [*select, str(scratch / "table.json"), str(table)], 1.5),
        Case("baseline: csv.reader, a million rows", [sys.executable, "-c", read_csv]),
        Case("select, a million examples", [*select, certificate, million]),
        Case("verify, a million examples", verify, 5),
        Case("verify --data, a million examples", [*verify, "--data", million], 5),
    ]


def seconds(command: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path, help="a table of scores from 0 to 1")
    parser.add_argument("--repeats", type=int, default=5, help="the best of these counts")
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        timed = cases(arguments.table, Path(scratch))
        # In rounds, so that a busy moment slows the baselines as much as the rest.
        rounds = [[seconds(case.command) for case in timed] for _ in range(arguments.repeats)]
    missed = False
    for case, best in zip(timed, np.min(rounds, axis=0), strict=True):
        verdict = ""
        if case.target is not None:
            missed |= best > case.target
            verdict = f"  target {case.target:g} s: {'missed' if best > case.target else 'met'}"
        print(f"{case.name:40}{best:6.2f} s{verdict}")
    sys.exit(int(missed))


if __name__ == "__main__":
    main()
