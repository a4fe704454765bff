"""Propose what each column of a sheet holds, from its heading and its first cells."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest

from classifier.readers.cells import numbers
from classifier.readers.cells.sheet import MISSING, Sheet
from classifier.readers.conditions import DEFINITIONS
from classifier.readers.kinds import ROLES_OF, VALUES_OF, Kind, table_kind
from classifier.readers.parsing import dates, places, visits
from classifier.readers.parsing.columns import meaning, misspelt, units_of
from classifier.readers.parsing.units import AMPLITUDE_UNITS, unit_named
from classifier.readers.parsing.vocabulary import FIGURES, NAMES, ROLES, SIDE_BY_SIDE

TEMPERATURE = "winding_temperature_c"
SEVERAL = {"comment", "place", "range", "operating_point", TEMPERATURE}  # A table may have several of each.
_NOT_THE_STATOR = re.compile(
    r"\b(ambi|air|ar\b|oil|huile|water|eau|agua|bearing|palier|lager|mancal|cojinete|rotor|field|excit|core"
    r"|cool|transfo|trafo|room|outside|umgebung|aux|set ?point|factor|next|report|commission)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Column:
    heading: str
    samples: tuple[str, ...]  # The distinct texts among its first cells.
    role: str | None = None  # A key of `ROLES`. Without one, it is left out.
    unit: str | None = None
    group: str = ""  # Which of the sensors or generators that stand side by side it is for.
    doubt: str = ""  # Why a person must confirm its role.
    is_unexplained: bool = False  # Its heading told nothing.

    @property
    def is_numeric(self) -> bool:
        return 2 * sum(map(numbers.is_number, self.samples)) > len(self.samples)

    @property
    def holds_dates(self) -> bool:
        return not self.is_numeric and 2 * sum(map(dates.is_date, self.samples[:9])) > len(self.samples[:9])


@dataclass(frozen=True)
class Table:
    sheet: Sheet
    columns: tuple[Column, ...]

    @cached_property
    def kind(self) -> Kind:
        return table_kind({column.role for column in self.columns})

    @cached_property
    def groups(self) -> dict[str, dict[str, list[int]]]:
        """For each sensor or generator that stands side by side with others, the columns of each role."""
        used = {at: each for at, each in enumerate(self.columns) if each.role in ROLES_OF[self.kind]}
        own = self._own_groups({at: each for at, each in used.items() if each.role in SIDE_BY_SIDE})
        values = VALUES_OF.get(self.kind, ())
        groups = list(dict.fromkeys(own[at] for at in own if used[at].role in values)) or [""]
        if self.kind is Kind.CONDITIONS:  # A column that names no generator serves them all.
            groups = [group for group in groups if group] or [""]
        found: dict[str, dict[str, list[int]]] = {group: {} for group in groups}
        for at, column in used.items():
            words = set(own.get(at, "").split())
            served = [group for group in groups if words <= set(group.split())] or groups
            is_figure = column.role in values and self.kind is not Kind.CONDITIONS
            for group in [own[at]] if is_figure else served:
                found[group].setdefault(str(column.role), []).append(at)
        return found

    def _own_groups(self, columns: dict[int, Column]) -> dict[int, str]:
        if self.kind is Kind.CONDITIONS:
            others = {each.group for each in columns.values() if each.role != TEMPERATURE}
            return {
                at: places.up_to_generator(each.group) or (each.group if each.group in others else "")
                for at, each in columns.items()
            }
        figures = [each for each in columns.values() if each.role in VALUES_OF.get(self.kind, ())]
        named, pairs = {each.group for each in figures} - {""}, [(each.role, each.group) for each in figures]
        if len(named) < 2 and len({role for role, _ in pairs}) == len(figures):
            return dict.fromkeys(columns, "".join(named))
        return {
            at: each.heading if pairs.count((each.role, each.group)) > 1 else each.group
            for at, each in columns.items()
        }


def table_in(sheet: Sheet) -> Table | None:
    """Return the sheet as a table, unless it holds a pattern or has no header."""
    headings = [each.text.strip() for each in sheet.layout.headings]
    cells = zip_longest(headings, *(row[: len(headings)] for row in sheet.head), fillvalue="")
    columns = _with_date([_proposed(heading, below) for heading, *below in cells])
    roles = {column.role for column in columns if not column.doubt}
    angles = [at for at in sheet.columns("phase") + sheet.columns("phase_bin") if columns[at].is_numeric]
    if not roles & FIGURES.keys() and angles and ("amplitude" in sheet.roles or len(angles) > 1):
        return None
    if table_kind(roles) is Kind.TABLE and not any(column.holds_dates for column in columns):
        return None
    columns = _one_of_each(columns)
    kind = table_kind({column.role for column in columns})
    return Table(sheet, tuple(_fitted(column, kind, columns) for column in columns))


def _proposed(heading: str, cells: list[str]) -> Column:
    samples = tuple(dict.fromkeys(text for cell in cells if (text := cell.strip()).lower() not in MISSING))
    said = meaning(heading)
    said = said if said.role or not heading else misspelt(heading)
    column = Column(heading, samples, said.role, said.unit, said.group)
    if said.role is None or (said.is_guess and _NOT_THE_STATOR.search(heading)) or not _fits(column):
        return Column(heading, samples, unit=said.unit, is_unexplained=True)
    if said.role == "generator" and any(unit_named(text) in AMPLITUDE_UNITS for text in samples):
        return replace(column, role="unit")
    if said.role == "time" and column.holds_dates:
        column = replace(column, role="date")
    column = replace(column, unit=column.unit or _unit_in_cells(column))
    if ROLES[said.role].scales and not column.unit and None not in ROLES[said.role].scales:
        return replace(column, doubt="Its heading gives no unit.")
    return replace(column, doubt="This is a guess from its heading." * said.is_guess)


def _fits(column: Column) -> bool:
    """Return whether the cells bear out a heading that can mean several things."""
    if not column.samples:
        return column.role not in NAMES
    if column.role == "date":
        return any(map(dates.is_date, column.samples[:50]))
    if column.role == "sensor_kind" and len(column.heading.split()) == 1 and "_" not in column.heading:
        return any(map(visits.sensor_kind, column.samples))
    return True


def _unit_in_cells(column: Column) -> str | None:
    if column.role == "humidity_percent" and _are_fractions(column):
        return "fraction of 1"
    suffixes = (unit_named(re.sub(r"^[^a-zA-Zµμ°%]*", "", text)) for text in column.samples[:20])
    return next((unit for unit in suffixes if unit in units_of(str(column.role))), None)


def _are_fractions(column: Column) -> bool:
    """A spreadsheet shows 41% and holds 0.41. No air around a stator is that dry."""
    values = [numbers.value_of(text, ".") for text in column.samples if numbers.is_number(text)]
    return any(values) and all(value is not None and value <= 1 for value in values)


def _with_date(columns: list[Column]) -> list[Column]:
    """Find the date by its cells, where no heading names it for sure."""
    if any(column.role == "date" and not column.doubt for column in columns):
        return columns
    if table_kind({column.role for column in columns} - {"date"}) is Kind.ASSETS and not any(
        column.is_unexplained and column.is_numeric for column in columns[2:]
    ):
        return [replace(each, role=None, doubt="") if each.role == "date" else each for each in columns]
    dated = [
        at
        for at, each in enumerate(columns)
        if each.holds_dates
        and each.role in (None, "date", "visit")
        and not _NOT_THE_STATOR.search(each.heading)
    ]
    for at in dated[:1]:
        doubt = "Several columns hold dates." * (len(dated) > 1)
        columns[at] = replace(columns[at], role="date", doubt=doubt, is_unexplained=False)
    return columns


def _one_of_each(columns: list[Column]) -> list[Column]:
    """Let a sure column outrank a guess, and ask about the second of two sure ones."""
    taken: dict[tuple[str | None, str], Column] = {}
    for at in sorted(range(len(columns)), key=lambda at: bool(columns[at].doubt)):
        column = columns[at]
        has_own_group = column.role in SIDE_BY_SIDE and (column.role in FIGURES or not column.doubt)
        first = taken.setdefault((column.role, column.group * has_own_group), column)
        if column.role and first is not column and (column.doubt or column.role not in SEVERAL):
            is_minor = column.role in ("date", "time") or (column.doubt and column.role not in FIGURES)
            doubt = "" if is_minor else f"It seems to hold the same as “{first.heading}”."
            columns[at] = replace(column, role=None, doubt=doubt, is_unexplained=bool(is_minor))
    return columns


def _fitted(column: Column, kind: Kind, columns: list[Column]) -> Column:
    """Keep what this kind of table has no place for as a comment, if it is text."""
    roles = {each.role for each in columns}
    if column.role == "position" and not roles & {"phase", "sensor"}:  # It is then the plant's.
        column = replace(column, role=None)
    if column.role == "time_zone" and kind in VALUES_OF:
        return replace(column, role=None, doubt="Zones are not read row by row. Choose one with the date.")
    if column.role == "humidity_percent" and _are_fractions(column):
        return replace(column, unit="fraction of 1")
    if column.role in FIGURES and column.group == "v" and sum(each.group == "u" for each in columns) == 0:
        return replace(column, unit="V", group="")  # Phase V comes with phase U.
    if column.role in ROLES_OF[kind] or (kind is Kind.TABLE and column.role in DEFINITIONS):
        return column
    if column.role:
        column = replace(column, role=None, doubt="", is_unexplained=True)
    is_text = column.is_unexplained and not column.is_numeric and bool(column.heading or column.samples)
    return replace(column, role="comment") if is_text and "comment" in ROLES_OF[kind] else column
