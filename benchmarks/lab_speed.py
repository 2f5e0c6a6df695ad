"""Time the default `riskcert simulate` as a whole process. Exits with 1 if it misses its target.

python benchmarks/lab_speed.py
"""

import sys

from selection_speed import RISKCERT, seconds

TARGET = 10  # seconds
REPEATS = 3


def main() -> None:
    commands = [[sys.executable, "-c", "import numpy"], [*RISKCERT, "simulate"]]
    rounds = [[seconds(command) for command in commands] for _ in range(REPEATS)]
    baseline, lab = map(min, zip(*rounds, strict=True))
    print(f"baseline: import numpy {baseline:6.2f} s")
    verdict = "missed" if lab > TARGET else "met"
    print(f"simulate               {lab:6.2f} s  target {TARGET} s: {verdict}")
    sys.exit(int(lab > TARGET))


if __name__ == "__main__":
    main()
