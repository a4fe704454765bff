"""One table of text cells, with its header found and its rows numbered as the user sees them."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest

import numpy as np
import polars as pl

from classifier.arrays import Floats
from classifier.readers import limits
from classifier.readers.cells import numbers
from classifier.readers.errors import AmbiguousError, ReadError, quoted
from classifier.readers.words.headings import Heading, heading
from classifier.readers.words.units import unit_named

HEAD_ROWS = 200  # The header must lie within these.
# Spreadsheets' and historians' words for "no value".
MISSING = ["", "-", "--", "—", "n/a", "#n/a", "na", "nan", "null", "none", "bad", "no data", "i/o timeout"]
ONE_CHANNEL_EACH = "Save each in a file or sheet of its own."
_CHANNEL_CAPTION = r"(?i)\b(ch ?\d|channel|sensor|phase\W+[abcuvw]\b)"
_COMMENT = r"^\s*($|```|#($|[^A-Z]|[A-Z][a-z]))"


@dataclass(frozen=True)
class Layout:
    titles: list[list[str]]  # The rows above the table.
    headings: list[Heading]  # Empty if no row names known columns.
    start: int  # The first row of data, counted from 0.
    width: int
    has_numbers: bool = True  # False for prose, or a sheet of notes.


def find_layout(head: list[list[str]]) -> Layout:
    """The header is the row with the most known names. Without one, the table starts where numbers do."""
    rows = [_trimmed(row) for row in head]
    widths = Counter(len(row) for row in rows if len(row) > 1)
    width = max(widths, key=lambda width: (widths[width], width), default=1)
    limits.check(
        max(map(len, rows), default=0), limits.TABLE_COLUMNS, "columns", "Put one pulse on each row."
    )
    numeric = (i for i, row in enumerate(rows) if sum(map(numbers.is_number, row)) >= max(2, width / 2))
    start = next(numeric, len(rows))
    known = [_known_names(row) if len(row) >= width / 2 else 0 for row in rows[: start + 1]]
    if max(known, default=0) < 2:
        return Layout(rows[:start], [], start, width, start < len(rows))
    at = known.index(max(known))
    if at and _is_units(rows[at]) and len(rows[at - 1]) >= len(rows[at]) and known[at - 1]:
        at -= 1
    names, start = rows[at], at + 1
    if start < len(rows) and _is_units(rows[start]):
        names = [f"{name} ({unit})" for name, unit in zip_longest(names, rows[start], fillvalue="")]
        names, start = [name.removesuffix(" ()").removesuffix(" (-)") for name in names], start + 1
    return Layout(rows[:at], [heading(name) for name in names], start, len(names))


def _trimmed(row: list[str]) -> list[str]:
    cells = [cell.strip() for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _known_names(row: list[str]) -> int:
    if any(map(numbers.is_number, row)):
        return 0
    return sum(heading(cell).role is not None for cell in row)


def _is_units(row: list[str]) -> bool:
    filled = [cell for cell in row if cell.strip("-#()[]")]
    if any(map(numbers.is_number, row)):
        return False
    return 2 * sum(bool(unit_named(cell)) for cell in filled) > len(filled) or (any(row) and not filled)


def _check_one_block(fillers: pl.DataFrame, body: pl.DataFrame) -> None:
    """Skipping a comment such as "# Channel 2" would merge two channels."""
    if body.is_empty():
        return
    among_data = pl.col("row").is_between(body["row"][0], body["row"][-1])
    captions = fillers.filter(pl.first().str.contains(_CHANNEL_CAPTION), among_data)
    if len(captions):
        raise ReadError(f"Row {captions['row'][0]} starts another channel. {ONE_CHANNEL_EACH}")


@dataclass(frozen=True)
class Sheet:
    name: str | None
    layout: Layout
    separator: str
    decimal_mark: str | None
    # Gives the rows from `layout.start` on, as text or numbers, in more columns than `layout.width`.
    parse: Callable[[], pl.DataFrame]

    @cached_property
    def roles(self) -> set[str]:
        return {each.role for each in self.layout.headings if each.role}

    @cached_property
    def body(self) -> pl.DataFrame:
        """The cells, without blank rows and comments, and then each row's number."""
        cells = self.parse()
        body = cells.with_columns(row=pl.int_range(pl.len(), dtype=pl.UInt32) + self.layout.start + 1)
        second = pl.nth(1)
        blank = (second == "") | second.str.starts_with(" ") if cells.dtypes[1] == pl.String else False
        short = body.filter(second.is_null() | blank).with_columns(pl.exclude("row").cast(pl.String))
        rest = pl.concat_str(cells.columns[1:], ignore_nulls=True).str.strip_chars()
        fillers = short.filter(pl.first().fill_null("").str.contains(_COMMENT), rest == "")
        if len(fillers):
            body = body.filter(~pl.col("row").is_in(fillers["row"].implode()))
            _check_one_block(fillers, body)
        return self._checked(body)

    def _checked(self, body: pl.DataFrame) -> pl.DataFrame:
        spare = pl.col(body.columns[self.layout.width : -1])
        too_long = body.filter(pl.any_horizontal(spare.is_not_null())).filter(
            pl.any_horizontal(spare.str.strip_chars() != "")
        )
        if len(too_long):
            raise ReadError(
                f"Row {too_long['row'][0]} has more than the {self.layout.width} values expected. "
                "Name every column, and look for a stray separator in that row."
            )
        if body.is_empty():
            raise ReadError("The table has no rows of data. Export it again.")
        return body

    def with_headings(self, headings: list[Heading]) -> "Sheet":
        return self._with(self.body, replace(self.layout, headings=headings))

    def with_rows(self, chosen: pl.Series) -> "Sheet":
        return self._with(self.body.filter(chosen), self.layout)

    def _with(self, body: pl.DataFrame, layout: Layout) -> "Sheet":
        sheet = replace(self, layout=layout)
        vars(sheet)["body"] = body
        return sheet

    @property
    def row_numbers(self) -> list[int]:
        return self.body["row"].to_list()

    def columns(self, role: str) -> list[int]:
        return [column for column, each in enumerate(self.layout.headings) if each.role == role]

    def column(self, role: str) -> int | None:
        found = self.columns(role)
        if len(found) > 1:
            names = " and ".join(quoted(self.layout.headings[i].text) for i in found[:2])
            raise ReadError(f"The columns {names} name the same quantity. Remove or rename one.")
        return found[0] if found else None

    def cells(self, column: int) -> pl.Series:
        return self.body.to_series(column).cast(pl.String)

    def first(self, column: int) -> str:
        return str(self.body[0, column] or "").strip()

    def texts(self, column: int) -> pl.Series:
        """With plain spaces, no control characters, and null for an empty cell."""
        texts = self.cells(column).str.normalize("NFC").str.replace_all(r"[\s\p{Cc}]+", " ").str.strip_chars()
        return texts.replace("", None)

    def numbers(self, column: int, required: bool = True) -> tuple[Floats, str | None]:
        """A column's values and unit. Unless they are required, missing values are NaN."""
        cells = self.body.to_series(column)
        values, units = (cells, set()) if cells.dtype.is_float() else numbers.parse(cells, self.decimal_mark)
        floats = values.to_numpy()
        bad = ~np.isfinite(floats)
        if bad.any() and not required:
            bad &= ~self.texts(column).fill_null("").str.to_lowercase().is_in(MISSING).to_numpy()
        if bad.any():
            raise self.not_a_number(int(bad.argmax()), column)
        if self.layout.headings and (stated := self.layout.headings[column].unit):
            units.add(stated)
        if len(units) > 1:
            raise ReadError(
                f"Column {column + 1} mixes {' and '.join(sorted(units))}. Use one unit throughout."
            )
        return floats, units.pop() if units else None

    def place(self, index: int, column: int) -> str:
        name = quoted(self.layout.headings[column].text) if self.layout.headings else column + 1
        return f"Row {self.body['row'][index]}, column {name}"

    def not_a_number(self, index: int, column: int) -> ReadError:
        cell = (self.cells(column)[index] or "").strip()
        if not cell:
            filled = sum(each not in (None, "") for each in self.body.row(index)[:-1])
            return ReadError(
                f"{self.place(index, column)} is empty: the row has {filled} values, expected "
                f"{self.layout.width}. Fill it in, or export the file again."
            )
        problem = f"{self.place(index, column)} holds {quoted(cell)}"
        if numbers.is_number(cell) and cell.count(".") + cell.count(",") == 1:
            message = f"{problem}, and the decimal mark is unclear. Set it, or correct the cell."
            return AmbiguousError(message, "decimal_mark")
        return ReadError(f"{problem}, which is not a usable number. Correct the cell, or remove the row.")
