"""A large file of delimited text, read in blocks of whole rows.

polars parses a block if it is plainly regular. Any other goes to the reader of small files, so
that both accept the same files and place a fault on the same line.
"""

import io
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import polars as pl

from riskcert.errors import InputError, UnreadableError
from riskcert.readers.cells import is_verdict
from riskcert.readers.grid import (
    Column,
    Grid,
    check_names,
    header_of,
    labels_of,
    line_in,
    under_header,
)
from riskcert.readers.results.streams import Totals
from riskcert.readers.text import MOST_LINE_BYTES, Row, decoded, find_table, split_rows
from riskcert.readers.values import CellRule

BLOCK_BYTES = 2**25
_HEAD_BYTES = 2**16
_HEAD_ROWS = 50
_ABSENT = ["NA", "N/A", "n/a", "#N/A", "<NA>", "null", "NULL", "None"]


@dataclass(frozen=True)
class _Block:
    start: int
    size: int
    first_line: int
    is_regular: bool


def text_stream(path: Path) -> "TextStream | None":
    """None unless it starts with a header and a row, and its lines end in the byte \\n."""
    try:
        with path.open("rb") as file:
            content = _whole_rows(file, _HEAD_BYTES)
            content += b"".join(_whole_rows(file, 1) for _ in range(3))
    except OSError as error:
        raise UnreadableError.of(path, error) from None
    if content.startswith((b"\xff\xfe", b"\xfe\xff")) or b"\r" in content.replace(b"\r\n", b""):
        return None
    delimiter, rows = find_table(decoded(content, path), path)
    header = header_of(str(path), rows)
    first = list(islice(rows, _HEAD_ROWS))
    head = under_header(str(path), header, first)
    if not head.rows or len(head.names) == 1 or b"\0" in content:
        return None
    start = sum(map(len, content.splitlines(keepends=True)[: first[0][0] - 1]))
    return TextStream([path], head, header, delimiter, start, first[0][0])


def _whole_rows(file: BinaryIO, size: int) -> bytes:
    """About `size` bytes, up to a line's end that is not inside quotes."""
    parts = [file.read(size), file.readline(MOST_LINE_BYTES + 1)]
    is_open = sum(part.count(b'"') for part in parts if b'"' in part) % 2
    room = MOST_LINE_BYTES
    while is_open and room > 0 and (line := file.readline(MOST_LINE_BYTES + 1)):
        parts.append(line)
        is_open, room = (is_open + line.count(b'"')) % 2, room - len(line)
    return b"".join(parts)


class TextStream:
    def __init__(
        self, files: list[Path], head: Grid, header: Row, delimiter: str, start: int, line: int
    ) -> None:
        self.files, self.head, self._header, self._delimiter = files, head, header, delimiter
        self._start, self._first_line = start, line
        self._blocks: list[_Block] = []
        self._types: dict[str, type[pl.DataType]] = {}
        self._decimal_comma = False

    def survey(
        self, keys: list[str], names: list[str], rule: CellRule, totals: Totals
    ) -> Iterator[Grid]:
        self._guess_types(names, rule)
        start, line, skipped = self._start, self._first_line, self._header[0] - 1
        with self.files[0].open("rb") as file:
            file.seek(start)
            while content := _whole_rows(file, BLOCK_BYTES):
                lines = content.count(b"\n") + (not content.endswith(b"\n"))
                frame = self._regular(content, lines, {*keys, *names})
                self._blocks.append(_Block(start, len(content), line, frame is not None))
                grid = self._careful(content, line) if frame is None else self._grid(frame, line)
                if grid.rows:
                    check_names(grid)
                    rest = names if frame is None else totals.add_plain(frame.lazy(), names, rule)
                    for name in rest:
                        try:
                            totals.add(name, rule.values(grid, name))
                        except InputError:  # the message should quote the cell as it is spelled
                            rule.values(self._careful(content, line), name)
                            raise
                totals.rows += grid.rows
                kept: list[Column] = [_compact(grid.named[key]) for key in keys]
                yield replace(grid, names=keys, columns=kept, skipped=grid.skipped + skipped)
                start, line, skipped = start + len(content), line + lines, 0

    def read(self, names: list[str]) -> Iterator[Grid]:
        with self.files[0].open("rb") as file:
            for block in self._blocks:
                file.seek(block.start)
                content = file.read(block.size)
                if block.is_regular:
                    yield self._grid(self._parse(content, names), block.first_line)
                else:
                    yield self._careful(content, block.first_line)

    def _guess_types(self, names: list[str], rule: CellRule) -> None:
        """From the first rows. A wrong guess costs time only."""
        seen = {name: {cell.lower() for cell in labels_of(self.head.named[name])} for name in names}
        has_commas = any("," in cell for cells in seen.values() for cell in cells)
        is_clear = self._delimiter != "," and max(abs(rule.lo), abs(rule.hi)) < 1000
        self._decimal_comma = has_commas and is_clear
        for at, name in enumerate(self.head.names):
            kind: type[pl.DataType] = pl.String
            if name in seen and seen[name] & {"true", "false"}:
                kind = pl.Boolean
            elif name in seen and not any("%" in cell or is_verdict(cell) for cell in seen[name]):
                kind = pl.Float64
            self._types[name if name or at == 0 else " " * at] = kind

    def _parse(self, content: bytes, names: list[str] | None = None) -> pl.DataFrame:
        wanted = set(names or ())
        return pl.read_csv(
            content,
            has_header=False,
            schema=self._types,
            columns=[at for at, name in enumerate(self._types) if name in wanted] or None,
            separator=self._delimiter,
            decimal_comma=self._decimal_comma,
            null_values=_ABSENT,
        )

    def _regular(self, content: bytes, lines: int, used: set[str]) -> pl.DataFrame | None:
        """polars fills a short row with nulls, and makes a row of a blank line."""
        try:
            frame = self._parse(content)
        except pl.exceptions.PolarsError:
            return None
        if frame.height != lines or len(content) - content.rfind(b"\n", 0, -1) > MOST_LINE_BYTES:
            return None
        texts = [each for each in frame if each.dtype == pl.String]
        if any(each.has_nulls() for each in texts if each.name in used):  # an id may be NA
            return None
        first, last = frame.to_series(0), frame.to_series(-1)
        if last.has_nulls():
            quoted = (each.str.count_matches(self._delimiter, literal=True).sum() for each in texts)
            delimiters = content.count(self._delimiter.encode()) - sum(map(int, quoted))
            is_blank = frame.filter(first.is_null() & last.is_null()).null_count().row(0)
            if delimiters != lines * (frame.width - 1) or min(is_blank):
                return None
        return frame

    def _grid(self, frame: pl.DataFrame, line: int) -> Grid:
        names = [name.strip() for name in frame.columns]
        return Grid(self.head.source, names, list(frame), line_in(range(line, line + frame.height)))

    def _careful(self, content: bytes, line: int) -> Grid:
        source = self.head.source
        text = io.StringIO(decoded(content, source, line), newline="")
        return under_header(source, self._header, split_rows(text, self._delimiter, source, line))


def _compact(column: Column) -> pl.Series:
    return column if isinstance(column, pl.Series) else pl.Series(column, dtype=pl.String)
