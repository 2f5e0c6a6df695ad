"""Telling logs from other files, by name and by their first bytes."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from riskcert.readers.logs.records import Tool

_TIME = r"(?P<time>\d{4}-\d\d-\d\dT\d\d[-:]\d\d[-:]\d\d(\.\d+)?)"
RESULTS = re.compile(rf"(?P<stem>.+)_{_TIME}\.json")
SAMPLES = re.compile(rf"samples_(?P<task>.+)_{_TIME}\.jsonl")
_INSPECT_HEAD = re.compile(rb'\{\s*"version":\s*\d+,\s*"status":')


def find_logs(path: Path) -> Iterator[tuple[Tool, Path]]:
    for file in _files(path):
        if file.suffix.lower() == ".eval" or _starts_as_inspect(file):
            yield "inspect", file
        elif RESULTS.fullmatch(file.name) or SAMPLES.fullmatch(file.name):
            yield "lm-eval", file


def _files(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path
    for folder, _, names in os.walk(path):
        yield from (Path(folder, name) for name in names if not name.startswith("."))


def _starts_as_inspect(path: Path) -> bool:
    if path.suffix.lower() != ".json" or not path.is_file():
        return False
    with path.open("rb") as file:
        return _INSPECT_HEAD.search(file.read(256)) is not None
