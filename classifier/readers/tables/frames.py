"""Read a table's rows into typed columns. No row is dropped unseen: one with a problem is set apart."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

import polars as pl

from classifier.readers import limits
from classifier.readers.cells import numbers
from classifier.readers.cells.sheet import Sheet
from classifier.readers.errors import AmbiguousError, only_read_errors
from classifier.readers.kinds import VALUES_OF, Kind
from classifier.readers.options import ReadOptions
from classifier.readers.parsing import dates
from classifier.readers.parsing.vocabulary import NAMES
from classifier.readers.tables import values
from classifier.readers.tables.groups import Group
from classifier.readers.tables.table import Table

EMPTY = "(empty)"  # Stands for the name of a row that lacks one, where other rows have theirs.
PROBLEMS = {"row": pl.UInt32, "code": pl.String, "problem": pl.String}
_REPEATING = ("unit", "operating_point", "visit", "qm_method", "unclear")  # Held once, to spare memory.


@dataclass
class Rows:
    """`frame` has a column for each role, `row` as the user counts, `at`, `is_utc`, and `source`.

    A source is all that a row says of where it belongs: its cells of `NAMES`, its group and its caption.
    `unclear` quotes a cell that was not understood, and is left to be inferred. A column such as `spare_7`
    has a hash of the cells of an unexplained column.
    """

    frame: pl.DataFrame
    sources: list[dict[str, str]]
    problems: pl.DataFrame
    empty: int = 0
    doubts: set[str] = field(default_factory=set)  # The fields of `ReadOptions` that a person must set.


def read_rows(table: Table, options: ReadOptions, most: int = limits.TABLE_ROWS) -> Rows:
    reader, frames, count = _Reader(table, options), [], 0
    with only_read_errors():
        for part in table.sheet.parts():
            count += len(part.body) * len(table.groups)
            limits.check(count, most, "rows in the tables", "Split them.")
            frames += reader.frames(part)
    problems = pl.concat(reader.problems).unique("row", keep="first").sort("row")
    frame = pl.concat(frames, how="diagonal") if frames else pl.DataFrame(schema={"source": pl.UInt32})
    reader.doubts |= {"decimal_mark"} & set(problems["code"])
    return Rows(frame, list(map(json.loads, reader.sources)), problems, reader.empty, reader.doubts)


class _Reader:
    def __init__(self, table: Table, options: ReadOptions) -> None:
        self.table, self.options = table, options
        self.shared = next(iter(table.groups.values()))
        self.sources: dict[str, int] = {}
        self.problems = [pl.DataFrame(schema=PROBLEMS)]
        self.above: dict[int | str, str | None] = {}  # What the last part left to be filled down.
        self.doubts: set[str] = set()
        self.empty = 0

    def frames(self, part: Sheet) -> Iterator[pl.DataFrame]:
        """Yield a frame for each group of columns."""
        shared = Group(part, self.table)
        keep, caption = self._without_captions(part)
        names = {"caption": caption, **self._names(part), **self._time(shared)}
        too_long = values.texts(part, part.layout.width).is_not_null()
        shared.refuse(too_long, "bad_row", "It has more values than the header. Look for a stray separator.")
        spare = {
            f"spare_{at}": (part.cells(at).hash() % 2**32).cast(pl.UInt32)
            for at, column in enumerate(self.table.columns)
            if column.is_unexplained
            and not (column.is_numeric and "." in "".join(column.samples).replace(",", "."))
        }
        for group, roles in self.table.groups.items():
            row = Group(part, self.table, list(shared.faults))
            row.read(roles, self.options)
            frame = pl.DataFrame({"row": part.body["row"], **names, **row.columns, **spare})
            yield self._with_sources(self._sound(frame, row, keep), group)

    def _sound(self, frame: pl.DataFrame, row: Group, keep: pl.Series) -> pl.DataFrame:
        """Drop the rows that are empty, and set apart those with a fault."""
        if wanted := [role for role in VALUES_OF.get(self.table.kind, ()) if role in frame.columns]:
            filled = frame.select(pl.any_horizontal(pl.col(wanted).is_not_null())).to_series()
            filled |= row.has_bad_value
            self.empty += int((keep & ~filled).sum())
            keep = keep & filled
        for faulty, code, problem in row.faults:
            found = pl.DataFrame({"row": frame["row"], "code": code, "problem": problem})
            self.problems.append(found.filter(keep & faulty))
            keep = keep & ~faulty
        return frame.filter(keep)

    def _with_sources(self, frame: pl.DataFrame, group: str) -> pl.DataFrame:
        named = [name for name in (*NAMES, "caption") if name in frame.columns]
        distinct = frame.select(named).unique(maintain_order=True)
        said = (
            {key: text for key, text in (each | {"group": group}).items() if text}
            for each in distinct.to_dicts()
        )
        ids = [self.sources.setdefault(json.dumps(each), len(self.sources)) for each in said]
        known = distinct.with_columns(source=pl.Series(ids, dtype=pl.UInt32))
        frame = frame.join(known, named, nulls_equal=True, maintain_order="left").drop(named)
        return frame.cast({name: pl.Categorical for name in _REPEATING if name in frame.columns})

    def _without_captions(self, part: Sheet) -> tuple[pl.Series, pl.Series]:
        """Return which rows are data, and the caption above each, as where tables stand one below another."""
        nothing = pl.repeat(None, len(part.body), dtype=pl.String, eager=True)
        if self.table.kind not in VALUES_OF or "date" not in self.shared:
            return nothing.is_null(), nothing
        [date] = self.shared["date"][:1]
        odd = ~part.cells(date).str.contains(r"^\s*\d+[-/. ]\w+[-/. ]+\d|^\d{5}").fill_null(False)
        headings = {column.heading for column in self.table.columns}
        captions, dropped = {}, []
        for number, *cells in part.body.filter(odd).select("row", pl.exclude("row")).iter_rows():
            said = {text for cell in cells if cell and (text := cell.strip())}
            if len(said) == 1 and not dates.is_date(text := min(said)) and not numbers.is_number(text):
                captions[number] = text[:200]
            if number in captions or (cells[date] and len(said & headings) > len(said) / 2):
                dropped.append(number)
        rows = part.body["row"]
        found = rows.replace_strict(captions, default=None, return_dtype=pl.String) if captions else nothing
        return ~rows.is_in(dropped), self._filled_down("caption", found)

    def _names(self, part: Sheet) -> dict[str, pl.Series]:
        names = {}
        for role in self.shared.keys() & NAMES:
            columns = [self._cells(part, at) for at in self.shared[role]]
            cells = values.joined(columns, " ").str.slice(0, 200)
            heading = self.table.columns[self.shared[role][0]].heading.lower()
            is_id = heading.endswith("id") or (heading, self.table.kind) == ("sensor", Kind.MANIFEST)
            if role == "sensor" and not is_id:  # A coupler's number is not the id of a row in the database.
                cells = cells if self.table.kind is Kind.ASSETS else cells.str.replace(r"^(\d+)$", "No. $1")
            is_needed = role in ("plant", "generator") or (role == "phase" and "sensor" not in self.shared)
            is_optional = self.table.kind in (Kind.MANIFEST, Kind.LABELS) or (
                role == "phase" and self.table.kind is not Kind.PAST_MEASUREMENTS
            )
            names[role] = cells.fill_null(EMPTY) if is_needed and not is_optional else cells
        return names

    def _cells(self, part: Sheet, at: int) -> pl.Series:
        """Return a column of names or dates, filled down where each is written once for a block of rows."""
        head = [row[at].strip() if at < len(row) else "" for row in self.table.sheet.head if any(row)]
        in_blocks = head.count("") >= len(head) / 3 and not any(a and a == b for a, b in pairwise(head))
        may_be_blank = self.table.kind is Kind.MANIFEST or self.table.columns[at].role in ("sensor", "role")
        is_phase_list = (
            self.table.columns[at].role == "phase" and self.table.kind is not Kind.PAST_MEASUREMENTS
        )
        cells = values.texts(part, at)
        return self._filled_down(at, cells) if in_blocks and not may_be_blank and not is_phase_list else cells

    def _filled_down(self, key: int | str, cells: pl.Series) -> pl.Series:
        cells = cells.fill_null(strategy="forward")
        cells = cells.fill_null(above) if (above := self.above.get(key)) else cells
        self.above[key] = cells[-1]
        return cells

    def _time(self, row: Group) -> dict[str, pl.Series]:
        columns = self.shared.get("date", [])[:1] + self.shared.get("time", [])[:1]
        if not columns:
            return {}
        days, *clocks = (self._cells(row.part, at) for at in columns)
        day_first = self._day_first if days.str.contains(values.YEAR_LAST).any() else True
        zone = next(filter(None, (self.table.columns[at].unit for at in columns)), None)
        found = values.moments(days, clocks[0] if clocks else None, day_first, zone)
        bad = found["at"].is_null() & (days.is_not_null() | (self.table.kind in VALUES_OF))
        said = values.joined([days, *clocks], " ")
        row.refuse(bad, "bad_date", row.about(columns[0], bad, "a date such as 2026-03-25 14:30", said))
        return found.to_dict()

    @cached_property
    def _day_first(self) -> bool:
        [at] = (self.shared.get("date") or self.shared["time"])[:1]
        parts = (values.texts(part, at).str.extract(values.YEAR_LAST, 0) for part in self.table.sheet.parts())
        try:
            return dates.day_comes_first(
                (day for part in parts for day in part.drop_nulls().unique(maintain_order=True)), self.options
            )
        except AmbiguousError:
            self.doubts.add("date_order")
            return True
