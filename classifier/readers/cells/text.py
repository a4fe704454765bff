"""CSV, TSV and other delimited text."""

import csv
import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np
import polars as pl
from bs4.dammit import UnicodeDammit

from classifier.arrays import Floats
from classifier.readers import limits
from classifier.readers.cells.layout import HEAD_ROWS, Layout, find_layout
from classifier.readers.cells.numbers import decimal_mark, is_number
from classifier.readers.cells.sheet import Sheet
from classifier.readers.errors import ReadError
from classifier.readers.options import ReadOptions

HEAD_CHARACTERS = 500_000
SAMPLE_CELLS = 5000
_LONE_RETURN = re.compile("\r[^\n]")
PULSE_ROLES = ("time", "phase", "amplitude", "count")


def decode(data: bytes, options: ReadOptions) -> str:
    """UTF-16 by its byte-order mark, or UTF-8, or the Windows code page of the options."""
    encodings = ["utf-8", options.encoding or "windows-1252", "latin-1"]
    text = UnicodeDammit(data, user_encodings=encodings).unicode_markup or ""
    if text.count("\0", 0, 2000) > 2:
        raise ReadError(
            "This is not a format that StatorWatch reads. "
            "In the instrument's software, export the pulse list or the PRPD matrix as CSV."
        )
    return text


def load(data: bytes, options: ReadOptions) -> Sheet:
    text = decoded = decode(data, options)
    if _LONE_RETURN.search(text, 0, HEAD_CHARACTERS):
        text = re.sub("\r+\n|\r", "\n", text)
    separator = _separator(_head(text))
    if separator == " ":
        text = _single_spaced(text)
    head = [_split(line, separator) for line in _head(text)]
    layout = find_layout(head)
    sample = list(islice(chain.from_iterable(head[layout.start :]), SAMPLE_CELLS))
    mark = decimal_mark(sample, separator, options)
    utf8 = data if text is decoded and data.isascii() else text.encode(errors="replace")  # Spares a copy.
    table = _Table(utf8, separator, mark, layout)
    return Sheet(None, layout, separator, mark, table.cells, table.grid)


def _head(text: str) -> list[str]:
    lines = text[:HEAD_CHARACTERS].split("\n", HEAD_ROWS)[:HEAD_ROWS]
    return lines[:-1] if len(text) > HEAD_CHARACTERS and len(lines) > 1 else lines


def _split(line: str, separator: str) -> list[str]:
    if separator == " ":
        return re.findall(r"\S+(?: [(\[][^)\]]{0,40}[)\]])?", line.lstrip("#% "))
    if '"' not in line:
        return line.split(separator)
    return next(csv.reader([line.replace("\r", "")], delimiter=separator, skipinitialspace=True))


def _count_cells(line: str, separator: str) -> int:
    return len(_split(line, separator)) if '"' in line else line.count(separator) + 1


def _separator(lines: list[str]) -> str:
    """The one that cuts the most rows alike. A comma comes last, since it may be the decimal mark."""
    lines = [line for line in lines if line.strip() and not line.startswith(("#", "```"))]

    def alike(separator: str) -> int:
        widths = Counter(_count_cells(line, separator) for line in lines if separator in line)
        return max((rows for width, rows in widths.items() if width > 1), default=0)

    best = max("\t;|,", key=alike)
    sample = lines[-2] if len(lines) > 2 else "".join(lines[-1:])
    words = sample.split()
    spaced = len(words) > 1 and all(is_number(word) and word[-1] != "," for word in words)
    return " " if not alike(best) or (spaced and "\t" not in sample) else best


def _single_spaced(text: str) -> str:
    text = text.replace("\t", " ").lstrip(" ")
    while "  " in text:
        text = text.replace("  ", " ")
    return text.replace("\n ", "\n")


@dataclass(frozen=True)
class _Table:
    utf8: bytes
    separator: str
    decimal_mark: str | None
    layout: Layout

    def cells(self) -> pl.DataFrame:
        self._check_size()
        texts = {f"column {i}": pl.String for i in range(self.layout.width + 1)}
        roles = [each.role for each in self.layout.headings]
        # A clean pulse list is parsed straight to numbers, in half the time and memory.
        if roles.count("amplitude") == roles.count("phase") == 1 and self._has_one_mark():
            floats = {f"column {i}": pl.Float64 for i, role in enumerate(roles) if role in PULSE_ROLES}
            with suppress(pl.exceptions.PolarsError):
                return self._read_csv(texts | floats, decimal_comma=self.decimal_mark == ",")
        try:
            return self._read_csv(texts)
        except pl.exceptions.PolarsError as error:
            raise ReadError(
                'A quotation mark (") is unmatched, or the table is damaged. Export it again.'
            ) from error

    def grid(self) -> Floats | None:
        """Polars spends long on each of a matrix's many columns. The first cell is NaN if it is a label."""
        self._check_size()
        rows = self.utf8.decode().rstrip("\r\n").split("\n")[self.layout.start :]
        if not rows or "" in rows or "\r" in rows or len(rows) > limits.MATRIX_SIDE + 1:
            return None
        corner, separator, rest = rows[0].partition(self.separator)
        if not is_number(corner.strip()):
            rows[0] = f"nan{separator}{rest}"
        if self.decimal_mark != ".":
            if self.separator == "," or not self.decimal_mark or any("." in row for row in rows):
                return None
            rows = [row.replace(",", ".") for row in rows]
        with suppress(ValueError):
            return np.loadtxt(rows, delimiter=self.separator, comments=None, ndmin=2)
        return None

    def _has_one_mark(self) -> bool:
        """Told to take decimal commas, polars takes points too, which would then group thousands."""
        if self.decimal_mark == ",":
            return self.separator != "," and b"." not in self.utf8
        return self.decimal_mark == "."

    def _read_csv(self, schema: Mapping[str, type[pl.DataType]], decimal_comma: bool = False) -> pl.DataFrame:
        return pl.read_csv(
            self.utf8,
            schema=schema,
            has_header=False,
            separator=self.separator,
            decimal_comma=decimal_comma,
            quote_char='"' if self._has_quoted_cells() else None,
            skip_lines=self.layout.start,
            missing_columns="insert",
            extra_columns="ignore",
            raise_if_empty=False,
        )

    def _has_quoted_cells(self) -> bool:
        """Where no cell opens with a quotation mark, one is only an inch sign."""
        data = self.utf8
        return b'"' in data and (data[:1] == b'"' or b'\n"' in data or f'{self.separator}"'.encode() in data)

    def _check_size(self) -> None:
        rows, layout = self.utf8.count(b"\n"), self.layout
        limits.check(rows - layout.start - 1, limits.PULSES, "rows", "Export a shorter record, or a matrix.")
        limits.check(rows * layout.width, limits.TEXT_CELLS, "cells", "Export fewer rows or columns.")
        if not layout.headings and layout.width > 16 and rows * layout.width > 3 * limits.MATRIX_CELLS:
            limits.check_matrix(rows, layout.width)  # Early, where no number of blank rows could explain it.
