"""Read the values in one group of a table's columns, and note what is wrong with each row."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import polars as pl

from classifier.readers.cells.sheet import Sheet
from classifier.readers.conditions import DEFINITIONS, Scales
from classifier.readers.errors import quoted
from classifier.readers.kinds import CLOCK, VALUES_OF, Kind
from classifier.readers.options import ReadOptions
from classifier.readers.parsing import visits
from classifier.readers.parsing.units import AMPLITUDE_UNITS, converted, unit_named
from classifier.readers.parsing.vocabulary import FIGURES, NAMES, ROLES
from classifier.readers.patterns.draft import LARGEST_VALUE
from classifier.readers.tables import values
from classifier.readers.tables.blocks import Fault
from classifier.readers.tables.table import TEMPERATURE, Table

# A Qm this many times a range's top shows that the cell is something else, such as the range's number.
_BEYOND_RANGE = 2
_NOT_VALUES = {*NAMES, *CLOCK, "unit", "range", "full_scale", "operating_point", "comment"}
_PLACEHOLDERS = [-999.0, -9999.0, -99999.0, -32767.0, -32768.0]  # A logger writes these for no value.
LONGEST_COMMENT = 2000


@dataclass
class Group:
    part: Sheet
    table: Table
    faults: list[Fault] = field(default_factory=list)
    columns: dict[str, pl.Series] = field(default_factory=dict)
    has_bad_value: pl.Series | bool = False

    def copy(self) -> "Group":
        return replace(self, faults=list(self.faults), columns=dict(self.columns))

    def read(self, roles: dict[str, list[int]], options: ReadOptions) -> None:
        if self.table.kind is Kind.PAST_MEASUREMENTS:
            self._figures(roles, options)
        for role, columns in roles.items():
            if role == TEMPERATURE and len(columns) > 1:
                several = pl.DataFrame({str(at): self._value(role, at) for at in columns})
                self.columns[role] = several.mean_horizontal().round(9)
            elif role not in _NOT_VALUES and role not in FIGURES:
                self.columns[role] = self._value(role, columns[0])
        if "operating_point" in roles:
            heat = self.columns.get(TEMPERATURE, self._nulls(pl.Float64)).floor()
            self._infer("operating_point", roles["operating_point"], heat, pl.String, _operating_point)
        if "comment" in roles:
            comments = [self._comment(at) for at in roles["comment"]]
            self.columns["comment"] = values.joined(comments, "; ").str.slice(0, LONGEST_COMMENT)

    def refuse(self, faulty: pl.Series, code: str, problem: pl.Series | str) -> None:
        if faulty.any():
            self.faults.append((faulty.fill_null(False), code, problem))

    def about(
        self, at: int, faulty: pl.Series, wanted: str, cells: pl.Series | None = None
    ) -> pl.Series | str:
        """Return a sentence for each row, if any needs one."""
        if not faulty.any():
            return ""
        cells = values.texts(self.part, at) if cells is None else cells
        held = ('holds "' + cells.str.slice(0, 40) + '"').fill_null("is empty")
        return f"Column {quoted(self.table.columns[at].heading)} " + held + f". Write {wanted}."

    def _nulls(self, dtype: Any) -> pl.Series:
        return pl.repeat(None, len(self.part.body), dtype=dtype, eager=True)

    def _figures(self, roles: dict[str, list[int]], options: ReadOptions) -> None:
        own = [self.table.columns[at] for role in roles if role.startswith("qm_") for at in roles[role]]
        qms = (each for each in (*own, *self.table.columns) if each.role in ("qm_positive", "qm_negative"))
        usual = next((each.unit for each in qms if each.unit), options.unit or "raw")
        stated = self._units(roles["unit"][0]) if "unit" in roles else self._nulls(pl.String)
        units = self.columns["unit"] = stated.fill_null(usual)
        for role in (role for role in (*FIGURES, "full_scale") if role in roles):
            at, is_nqn = roles[role][0], role.startswith("nqn")
            scales = dict.fromkeys((None, *AMPLITUDE_UNITS), (1, 0)) if is_nqn else _scales_to(usual)
            found = values.measured(self.part, at, self.table.columns[at].unit, scales)
            for unit in [] if is_nqn else stated.drop_nulls().unique():
                found = values.measured(self.part, at, unit, _scales_to(unit)).zip_with(units == unit, found)
            found = found.set(found.is_in(_PLACEHOLDERS).fill_null(False), None)
            self._check(at, found, (-LARGEST_VALUE, LARGEST_VALUE), role in FIGURES)
            # Some tables write −Qm with its sign. In decibels the sign is part of the level.
            self.columns[role] = found.zip_with(units.str.starts_with("dB") & (not is_nqn), found.abs())
        if "range" in roles:
            self._infer("full_scale", roles["range"], units, pl.Float64, self._range_top)

    def _units(self, at: int) -> pl.Series:
        cells = values.texts(self.part, at)
        named = values.mapped(cells, _amplitude_unit)
        bad = cells.is_not_null() & named.is_null()
        self.refuse(bad, "bad_value", self.about(at, bad, "a unit such as mV"))
        return named

    def _range_top(self, at: int, text: str, unit: str) -> float | None:
        return visits.range_top(text, self.table.columns[at].unit, unit, self.part.decimal_mark)

    def _value(self, role: str, at: int) -> pl.Series:
        if ROLES[role].scales:
            # A historian has many words for a gap.
            is_logged = role in DEFINITIONS and self.table.kind in VALUES_OF
            is_main = role in VALUES_OF.get(self.table.kind, ())
            found = values.measured(self.part, at, self.table.columns[at].unit, ROLES[role].scales)
            self._check(at, found, ROLES[role].limits, is_main, takes_words=is_logged)
            return found
        cells = values.texts(self.part, at)
        if role != "online":
            return cells
        found = values.mapped(cells, visits.yes_or_no, pl.Boolean)
        self._note_unclear(at, cells.is_not_null() & found.is_null())
        return found

    def _check(
        self, at: int, found: pl.Series, limits: tuple[float, float], is_main: bool, takes_words: bool = False
    ) -> None:
        """Refuse the rows whose cell gave no number, or an impossible one."""
        bad = ~found.is_between(*limits).fill_null(True)
        self.refuse(bad, "bad_value", self.about(at, bad, f"a number from {limits[0]:g} to {limits[1]:g}"))
        if found.null_count() > self.part.cells(at).null_count():
            cells = values.texts(self.part, at).set(found.is_not_null(), None)
            # A workbook's reader marks such a cell as text.
            open_mark = r"^\d+,\d{3} \(text\)$" if self.part.decimal_mark else r"^[-+]?\d+[.,]\d{3}$"
            unclear = cells.str.contains(open_mark).fill_null(False)
            self.refuse(unclear, "decimal_mark", self.about(at, unclear, "it with a clear decimal mark"))
            wrong = cells.str.contains(r"^\W*\d").fill_null(False) if takes_words else cells.is_not_null()
            self.refuse(wrong, "bad_value", self.about(at, wrong, "a number, or leave it empty"))
            if takes_words and self.table.kind is not Kind.CONDITIONS:
                self._note_unclear(at, cells.is_not_null())
            bad |= wrong
        if is_main:
            self.has_bad_value = bad | self.has_bad_value

    def _infer(
        self, name: str, columns: list[int], beside: pl.Series, dtype: Any, understand: Callable[..., Any]
    ) -> None:
        """Read a value that can also be inferred. Of several columns, the first that is understood counts."""
        found = self.columns.get(name, self._nulls(dtype))
        for at in columns:
            new = values.mapped_pairs(values.texts(self.part, at), beside, partial(understand, at), dtype)
            found = found.fill_null(self._plausible_top(new) if name == "full_scale" else new)
        self.columns[name] = found
        for at in columns:
            self._note_unclear(at, found.is_null() & values.texts(self.part, at).is_not_null())

    def _plausible_top(self, top: pl.Series) -> pl.Series:
        is_linear = ~self.columns["unit"].str.starts_with("dB")
        for role in self.columns.keys() & {"qm_positive", "qm_negative"}:
            is_beyond = self.columns[role] > _BEYOND_RANGE * top
            top = top.set((is_beyond & is_linear).fill_null(False), None)
        return top

    def _note_unclear(self, at: int, unclear: pl.Series) -> None:
        if unclear.any():
            cells = values.texts(self.part, at).set(~unclear, None).str.slice(0, 40)
            said = '"' + cells + f'" under {quoted(self.table.columns[at].heading)}'
            before = self.columns.get("unclear", self._nulls(pl.String))
            self.columns["unclear"] = values.joined([before, said], ", ")

    def _comment(self, at: int) -> pl.Series:
        column, cells = self.table.columns[at], values.texts(self.part, at)
        return f"{column.heading}: " + cells if column.is_unexplained and column.heading else cells


def _amplitude_unit(text: str) -> str | None:
    return unit if (unit := unit_named(text)) in AMPLITUDE_UNITS else None


def _scales_to(unit: str) -> Scales:
    factors = {other: converted(1, other, unit) for other in AMPLITUDE_UNITS}
    return {None: (1, 0), **{other: (factor, 0) for other, factor in factors.items() if factor}}


def _operating_point(_: int, text: str, temperature_c: float | None) -> str | None:
    return visits.operating_point(text, temperature_c)
