"""Read a table's rows into typed columns. No row is dropped unseen: one with a problem is set apart."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import polars as pl

from classifier.readers import limits
from classifier.readers.cells.sheet import Sheet
from classifier.readers.errors import only_read_errors
from classifier.readers.kinds import CLOCK, ROLES_OF, VALUES_OF, Kind
from classifier.readers.options import ReadOptions
from classifier.readers.parsing import date_order
from classifier.readers.parsing.vocabulary import NAMES
from classifier.readers.tables import values
from classifier.readers.tables.blocks import Blocks, Keys
from classifier.readers.tables.groups import Group
from classifier.readers.tables.table import Column, Table

EMPTY = "(empty)"  # Stands for the name of a row that lacks one, where other rows have theirs.
PROBLEMS = {"row": pl.UInt32, "code": pl.String, "problem": pl.String}
_UNCLEAR = '" can be read in several ways, and the other dates do not settle it. Write it as 2026-03-25.'
_REPEATING = (
    "unit",
    "operating_point",
    "visit",
    "qm_method",
    "unclear",
    "comment",
)  # Held once, to spare memory.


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
    unclear_date: str = ""  # With the doubt "date_order", a date that can be read in several ways.
    notes: list[str] = field(default_factory=list)  # The lines of text below the last row of data.


def read_rows(table: Table, options: ReadOptions, most: int = limits.TABLE_ROWS) -> Rows:
    reader, count = _Reader(table, options), 0
    frames: list[pl.DataFrame] = []
    with only_read_errors():
        for part in table.sheet.parts():
            count += len(part.body) * len(table.groups)
            limits.check(count, most, "rows in the tables", "Split them.")
            frames += reader.frames(part)
    problems = pl.concat(reader.problems).unique("row", keep="first", maintain_order=True).sort("row")
    frame = pl.concat(frames, how="diagonal") if frames else pl.DataFrame(schema={"source": pl.UInt32})
    if (problems["code"] == "decimal_mark").any():
        reader.doubts.add("decimal_mark")
    sources, notes = list(map(json.loads, reader.sources)), reader.blocks.notes
    return Rows(frame, sources, problems, reader.empty, reader.doubts, reader.unclear_date, notes)


class _Reader:
    def __init__(self, table: Table, options: ReadOptions) -> None:
        self.table, self.options = table, options
        self.sources: dict[str, int] = {}
        self.problems = [pl.DataFrame(schema=PROBLEMS)]
        self.blocks = Blocks(table)
        self.doubts: set[str] = set()
        self.unclear_date = ""
        self.used: dict[tuple[int, ...], bool] = {}
        self.empty = 0

    def frames(self, part: Sheet) -> Iterator[pl.DataFrame]:
        """Yield a frame for each group of columns."""
        keys, shared = self.blocks.read(part), Group(part, self.table)
        too_long = values.texts(part, part.layout.width).is_not_null()
        shared.refuse(too_long, "bad_row", "It has more values than the header. Look for a stray separator.")
        for fault in keys.faults:
            shared.refuse(*fault)
        names = {"row": part.body["row"], "caption": keys.caption}
        spare = {
            f"spare_{at}": (part.cells(at).hash() % 2**32).cast(pl.UInt32)
            for at, column in enumerate(self.table.columns)
            if _may_separate_rows(column)
        }
        timed: dict[tuple[int, ...], Group] = {}
        for group, roles in self.table.groups.items():
            if (clock := tuple(at for role in CLOCK for at in roles.get(role, ()))) not in timed:
                timed[clock] = self._timed(shared.copy(), keys, roles)
            row = timed[clock].copy()
            row.read(roles, self.options)
            if "next_outage" in row.columns:
                row.columns["next_outage"] = self._plain_days(row.columns["next_outage"])
            frame = pl.DataFrame(names | self._names(keys, roles) | row.columns | spare)
            yield self._with_sources(self._sound(frame, row, keys.is_data), group)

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
        ids = [self._source_id(each | {"group": group}) for each in distinct.to_dicts()]
        known = distinct.with_columns(source=pl.Series(ids, dtype=pl.UInt32))
        frame = frame.join(known, named, nulls_equal=True, maintain_order="left").drop(named)
        return frame.cast({name: pl.Categorical for name in _REPEATING if name in frame.columns})

    def _source_id(self, said: dict[str, str | None]) -> int:
        key = json.dumps({role: text for role, text in said.items() if text})
        return self.sources.setdefault(key, len(self.sources))

    def _names(self, keys: Keys, roles: dict[str, list[int]]) -> dict[str, pl.Series]:
        names = {}
        for role in (role for role in NAMES if role in roles):
            cells = values.joined([keys.cells[at] for at in roles[role]], " ").str.slice(0, 200)
            if role == "sensor" and self._numbers_are_couplers(roles[role][0]):
                cells = cells.str.replace(r"^(\d+)$", "No. $1")
            names[role] = cells.fill_null(EMPTY) if self._is_needed(role, roles) else cells
        return names

    def _numbers_are_couplers(self, at: int) -> bool:
        """Tell a coupler's number from the id of a row in the database."""
        heading = self.table.columns[at].heading.lower()
        is_id = heading.endswith("id") or (heading == "sensor" and self.table.kind is Kind.MANIFEST)
        return not is_id and self.table.kind is not Kind.ASSETS

    def _is_needed(self, role: str, roles: dict[str, list[int]]) -> bool:
        """Return whether each row must have this name, since other rows do."""
        if self.table.kind in (Kind.MANIFEST, Kind.LABELS):
            return False
        needed = {"plant", "generator"}
        if self.table.kind is Kind.PAST_MEASUREMENTS and not self._is_used(*roles.get("sensor", ())):
            needed.add("phase")
        return role in needed and self._is_used(*roles[role])

    def _is_used(self, *columns: int) -> bool:
        if not columns or any(self.table.columns[at].samples for at in columns):
            return bool(columns)
        if columns not in self.used:
            parts = self.table.sheet.parts()
            self.used[columns] = any(values.texts(part, at).count() for part in parts for at in columns)
        return self.used[columns]

    def _timed(self, row: Group, keys: Keys, roles: dict[str, list[int]]) -> Group:
        """Give each row its time, from a date and a time of day or from either."""
        columns = roles.get("date", [])[:1] + roles.get("time", [])[:1]
        if not columns:
            return row
        days, *clocks = (keys.cells[at] for at in columns)
        halves = [keys.cells[at] for at in roles.get("half_day", [])[:1] if self._is_used(at)]
        zone = next(filter(None, (self.table.columns[at].unit for at in columns)), None)
        plain = self._year_first(days)
        row.refuse(plain.is_null() & days.is_not_null(), "bad_date", '"' + days.str.slice(0, 40) + _UNCLEAR)
        row.columns |= values.moments(
            plain, next(iter(clocks), None), next(iter(halves), None), zone
        ).to_dict()
        bad = row.columns["at"].is_null() & (days.is_not_null() | (self.table.kind in VALUES_OF))
        if bad.any():
            said = values.joined([days, *clocks, *halves], " ")
            row.refuse(bad, "bad_date", row.about(columns[0], bad, "a date such as 2026-03-25 14:30", said))
        for first, *others in (roles[role] for role in ("date", "time") if role in roles):
            for at in others:
                differs = keys.cells[at] != keys.cells[first]
                row.refuse(differs, "bad_date", "It has two different times. Give each a row of its own.")
        return row

    def _plain_days(self, cells: pl.Series) -> pl.Series:
        """Rewrite each date as 2026-03-25, and leave any other text."""
        return values.mapped(self._year_first(cells), values.plain_day).fill_null(cells)

    def _year_first(self, cells: pl.Series) -> pl.Series:
        return (
            values.year_first(cells, self._order) if cells.str.contains(date_order.FIGURES).any() else cells
        )

    @cached_property
    def _order(self) -> date_order.Order:
        order = date_order.order_of(self._days(), self.options)
        if order.unclear:
            self.doubts.add("date_order")
            self.unclear_date = order.unclear
        return order

    def _days(self) -> Iterator[str]:
        roles = {"date", "time", "next_outage"} & set(ROLES_OF[self.table.kind])
        columns = [at for at, each in enumerate(self.table.columns) if each.role in roles]
        for part in self.table.sheet.parts():
            for at in columns:
                cells = values.texts(part, at)
                days = cells.str.extract(date_order.FIGURES, 0)
                if self.table.columns[at].role == "time":  # 10.30.00 is a time of day.
                    days = days.filter(~cells.str.contains(r"^\d\d?\.\d\d\.\d\d$").fill_null(False))
                yield from days.drop_nulls().unique(maintain_order=True)


def _may_separate_rows(column: Column) -> bool:
    """Tell an unexplained column that could be a name. One of decimals is a value."""
    has_decimals = column.is_numeric and any("." in text or "," in text for text in column.samples)
    return column.is_unexplained and not has_decimals
