"""Read a table's rows into typed columns. No row is dropped unseen: one with a problem is set apart."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import polars as pl

from classifier.readers import limits
from classifier.readers.cells.sheet import Sheet
from classifier.readers.errors import AmbiguousError, only_read_errors
from classifier.readers.kinds import VALUES_OF, Kind
from classifier.readers.options import ReadOptions
from classifier.readers.parsing import dates
from classifier.readers.parsing.vocabulary import NAMES
from classifier.readers.tables import values
from classifier.readers.tables.blocks import Blocks, Keys
from classifier.readers.tables.groups import Group
from classifier.readers.tables.table import Column, Table

EMPTY = "(empty)"  # Stands for the name of a row that lacks one, where other rows have theirs.
PROBLEMS = {"row": pl.UInt32, "code": pl.String, "problem": pl.String}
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
    return Rows(frame, list(map(json.loads, reader.sources)), problems, reader.empty, reader.doubts)


class _Reader:
    def __init__(self, table: Table, options: ReadOptions) -> None:
        self.table, self.options = table, options
        self.shared = next(iter(table.groups.values()))
        self.sources: dict[str, int] = {}
        self.problems = [pl.DataFrame(schema=PROBLEMS)]
        self.blocks = Blocks(table)
        self.doubts: set[str] = set()
        self.empty = 0

    def frames(self, part: Sheet) -> Iterator[pl.DataFrame]:
        """Yield a frame for each group of columns."""
        keys, shared = self.blocks.read(part), Group(part, self.table)
        too_long = values.texts(part, part.layout.width).is_not_null()
        shared.refuse(too_long, "bad_row", "It has more values than the header. Look for a stray separator.")
        for fault in keys.faults:
            shared.refuse(*fault)
        names = {"row": part.body["row"], "caption": keys.caption, **self._names(keys)}
        spare = {
            f"spare_{at}": (part.cells(at).hash() % 2**32).cast(pl.UInt32)
            for at, column in enumerate(self.table.columns)
            if _may_separate_rows(column)
        }
        timed: dict[tuple[int, ...], Group] = {}
        for group, roles in self.table.groups.items():
            if (clock := (*roles.get("date", ()), *roles.get("time", ()))) not in timed:
                timed[clock] = self._timed(shared.copy(), keys, roles)
            row = timed[clock].copy()
            row.read(roles, self.options)
            if "next_outage" in row.columns:
                row.columns["next_outage"] = self._plain_days(row.columns["next_outage"])
            frame = pl.DataFrame(names | row.columns | spare)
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

    def _names(self, keys: Keys) -> dict[str, pl.Series]:
        names = {}
        for role in (role for role in NAMES if role in self.shared):
            cells = values.joined([keys.cells[at] for at in self.shared[role]], " ").str.slice(0, 200)
            if role == "sensor" and self._numbers_are_couplers:
                cells = cells.str.replace(r"^(\d+)$", "No. $1")
            names[role] = cells.fill_null(EMPTY) if role in self._needed else cells
        return names

    @cached_property
    def _numbers_are_couplers(self) -> bool:
        """A coupler's number is not the id of a row in the database."""
        heading = self.table.columns[self.shared["sensor"][0]].heading.lower()
        is_id = heading.endswith("id") or (heading == "sensor" and self.table.kind is Kind.MANIFEST)
        return not is_id and self.table.kind is not Kind.ASSETS

    @cached_property
    def _needed(self) -> set[str]:
        """The names that each row must have, since other rows do."""
        if self.table.kind in (Kind.MANIFEST, Kind.LABELS):
            return set()
        roles = {"plant", "generator"}
        if self.table.kind is Kind.PAST_MEASUREMENTS and not self._is_used("sensor"):
            roles.add("phase")
        return set(filter(self._is_used, roles))

    def _is_used(self, role: str) -> bool:
        columns = self.shared.get(role, [])
        if not columns or any(self.table.columns[at].samples for at in columns):
            return bool(columns)
        return any(values.texts(part, at).count() for part in self.table.sheet.parts() for at in columns)

    def _timed(self, row: Group, keys: Keys, roles: dict[str, list[int]]) -> Group:
        """Give each row its time, from a date and a time of day or from either."""
        columns = roles.get("date", [])[:1] + roles.get("time", [])[:1]
        if not columns:
            return row
        days, *clocks = (keys.cells[at] for at in columns)
        day_first = self._day_first if days.str.contains(values.YEAR_LAST).any() else True
        zone = next(filter(None, (self.table.columns[at].unit for at in columns)), None)
        row.columns |= values.moments(days, clocks[0] if clocks else None, day_first, zone).to_dict()
        bad = row.columns["at"].is_null() & (days.is_not_null() | (self.table.kind in VALUES_OF))
        if bad.any():
            said = values.joined([days, *clocks], " ")
            row.refuse(bad, "bad_date", row.about(columns[0], bad, "a date such as 2026-03-25 14:30", said))
        for first, *others in (roles[role] for role in ("date", "time") if role in roles):
            for at in others:
                differs = keys.cells[at] != keys.cells[first]
                row.refuse(differs, "bad_date", "It has two different times. Give each a row of its own.")
        return row

    def _plain_days(self, cells: pl.Series) -> pl.Series:
        """Rewrite each date as 2026-03-25, and leave any other text."""
        days = values.mapped(cells, lambda text: values.plain_day(text, self._day_first))
        return days.fill_null(cells)

    @cached_property
    def _day_first(self) -> bool:
        try:
            return dates.day_comes_first(self._days(), self.options)
        except AmbiguousError:
            self.doubts.add("date_order")
            return True

    def _days(self) -> Iterator[str]:
        roles = {"date", "time", "next_outage"} & self.shared.keys()
        columns = [at for at, each in enumerate(self.table.columns) if each.role in roles]
        for part in self.table.sheet.parts():
            for at in columns:
                days = values.texts(part, at).str.extract(values.YEAR_LAST, 0)
                yield from days.drop_nulls().unique(maintain_order=True)


def _may_separate_rows(column: Column) -> bool:
    """Tell an unexplained column that could be a name. One of decimals is a value."""
    has_decimals = column.is_numeric and any("." in text or "," in text for text in column.samples)
    return column.is_unexplained and not has_decimals
