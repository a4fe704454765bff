"""CSV, TSV and other delimited text."""

import csv
import re
from collections import Counter
from contextlib import suppress
from functools import partial
from itertools import chain

import polars as pl
from bs4.dammit import UnicodeDammit

from classifier.readers import limits
from classifier.readers.cells.numbers import decimal_mark, is_number
from classifier.readers.cells.sheet import HEAD_ROWS, Layout, Sheet, find_layout
from classifier.readers.errors import ReadError
from classifier.readers.options import ReadOptions

HEAD_CHARACTERS = 500_000
SAMPLE_CELLS = 5000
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
    if re.search("\r[^\n]", text[:HEAD_CHARACTERS]):
        text = re.sub("\r+\n|\r", "\n", text)
    separator = _separator(_head(text))
    if separator == " ":
        text = _single_spaced(text)
    lines = _head(text)
    head = [_split(line, separator) for line in lines]
    layout = find_layout(head)
    sample = list(chain.from_iterable(head[layout.start :]))[:SAMPLE_CELLS]
    mark = decimal_mark((cell.strip() for cell in sample), separator, options)
    utf8 = data if text is decoded and data.isascii() else text.encode(errors="replace")
    return Sheet(None, layout, separator, mark, partial(_parse, utf8, separator, mark, layout))


def _head(text: str) -> list[str]:
    lines = text[:HEAD_CHARACTERS].split("\n", HEAD_ROWS)[:HEAD_ROWS]
    return lines[:-1] if len(text) > HEAD_CHARACTERS and len(lines) > 1 else lines


def _split(line: str, separator: str) -> list[str]:
    if separator == " ":
        return re.findall(r"\S+(?: [(\[][^)\]]{0,40}[)\]])?", line.lstrip("#% "))
    if '"' not in line:
        return line.split(separator)
    return next(csv.reader([line.replace("\r", "")], delimiter=separator, skipinitialspace=True))


def _separator(lines: list[str]) -> str:
    """The one that cuts the most rows alike. A comma comes last, since it may be the decimal mark."""
    lines = [line for line in lines if line.strip() and not line.startswith(("#", "```"))]

    def alike(separator: str) -> int:
        widths = Counter(len(_split(line, separator)) for line in lines if separator in line)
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


def _check_size(rows: int, layout: Layout) -> None:
    limits.check(rows - layout.start - 1, limits.PULSES, "rows", "Export a shorter record, or a matrix.")
    limits.check(rows * layout.width, limits.TEXT_CELLS, "cells", "Export fewer rows or columns.")
    if not layout.headings and layout.width > 16 and rows * layout.width > 3 * limits.MATRIX_CELLS:
        limits.check_matrix(rows, layout.width)  # Early, where no number of blank rows could explain it.


def _parse(data: bytes, separator: str, mark: str | None, layout: Layout) -> pl.DataFrame:
    _check_size(data.count(b"\n"), layout)
    # Where no cell opens with a quotation mark, one is only an inch sign.
    quoted_cells = b'"' in data and (data[:1] == b'"' or b'\n"' in data or f'{separator}"'.encode() in data)
    read = partial(
        pl.read_csv,
        data,
        has_header=False,
        separator=separator,
        quote_char='"' if quoted_cells else None,
        skip_lines=layout.start,
        missing_columns="insert",
        extra_columns="ignore",
        raise_if_empty=False,
    )
    texts = {f"column {i}": pl.String for i in range(layout.width + 1)}
    if mark == "." or (mark == "," != separator and b"." not in data):
        # A clean pulse list is parsed straight to numbers, in half the time and memory.
        roles = [each.role for each in layout.headings]
        floats = {f"column {i}": pl.Float64 for i, role in enumerate(roles) if role in PULSE_ROLES}
        with suppress(pl.exceptions.PolarsError):
            if roles.count("amplitude") == roles.count("phase") == 1:
                return read(schema=texts | floats, decimal_comma=mark == ",")
    try:
        return read(schema=texts)
    except pl.exceptions.PolarsError as error:
        raise ReadError(
            'A quotation mark (") is unmatched, or the table is damaged. Export it again.'
        ) from error
