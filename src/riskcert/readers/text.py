"""Delimited text as people save it, split into rows that keep their line numbers."""

import csv
import io
import os
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING

import charset_normalizer

from riskcert.certificate.files import read_limited
from riskcert.errors import InputError

if TYPE_CHECKING:
    from _csv import Reader

MOST_TEXT_BYTES = 2**30
_DELIMITERS = "\t;|,"  # the comma last: it may be a decimal comma
_HEAD_ROWS = 50
_FENCE = re.compile(r"```\w*\s*")  # comes along when a table is pasted from Markdown

Row = tuple[int, list[str]]


def read_rows(path: str | os.PathLike[str]) -> Iterator[Row]:
    """Each row's line number and cells, from the header on. Titles above it are left out."""
    decoded = charset_normalizer.from_bytes(
        read_limited(path, MOST_TEXT_BYTES), cp_isolation=["utf_8", "utf_16", "cp1252"]
    ).best()
    if decoded is None:
        raise InputError(f"{path}: not text in UTF-8, UTF-16 or cp1252; save it as CSV in UTF-8")
    stream = io.StringIO(str(decoded), newline="")
    headers = {delimiter: _find_header(stream, delimiter) for delimiter in _DELIMITERS}
    found = {delimiter: header for delimiter, header in headers.items() if header}
    delimiter = min(found, key=found.__getitem__, default=",")
    header_line = found[delimiter][1] if found else 0

    line = 1
    reader = _reader(stream, delimiter, strict=True)
    try:
        started = False
        for cells in reader:
            if len(cells) != 1 or not _FENCE.fullmatch(cells[0]):
                started = started or (line >= header_line and not is_blank(cells))
                if started:
                    yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: {error}; check the quotes in this row") from None


def is_blank(cells: list[str]) -> bool:
    return not any(map(str.strip, cells))


def _reader(stream: io.StringIO, delimiter: str, strict: bool) -> "Reader":
    stream.seek(0)
    return csv.reader(stream, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _find_header(stream: io.StringIO, delimiter: str) -> tuple[bool, int] | None:
    """Whether the header's width is unusual, and its line, if this delimiter gives columns."""
    reader = _reader(stream, delimiter, strict=False)
    rows: list[Row] = []
    line = 1
    try:
        for cells in islice(reader, _HEAD_ROWS):
            if not is_blank(cells):
                rows.append((line, cells))
            line = reader.line_num + 1
    except csv.Error:
        pass  # the rows so far decide; the strict reading reports the fault
    for index, (line, cells) in enumerate(rows):
        # A title fills the first cell only, or is a comment.
        if not is_blank(cells[1:]) and not cells[0].startswith("# "):
            [(usual, _)] = Counter(len(row) for _, row in rows[index:]).most_common(1)
            return len(cells) != usual, line
    return None
