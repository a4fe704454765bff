"""Read the values in one group of a table's columns, and note what is wrong with each row."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from classifier.readers.cells.sheet import Sheet
from classifier.readers.conditions import DEFINITIONS, Scales
from classifier.readers.errors import quoted
from classifier.readers.kinds import VALUES_OF, Kind
from classifier.readers.options import ReadOptions
from classifier.readers.parsing import visits
from classifier.readers.parsing.units import AMPLITUDE_UNITS, converted, unit_named
from classifier.readers.parsing.vocabulary import FIGURES, NAMES, ROLES
from classifier.readers.patterns.draft import LARGEST_VALUE
from classifier.readers.tables import values
from classifier.readers.tables.table import TEMPERATURE, Table

# A Qm this many times a range's top shows that the cell is something else, such as the range's number.
_BEYOND_RANGE = 2
_NOT_VALUES = {*NAMES, "date", "time", "unit", "range", "full_scale", "operating_point", "comment"}
LONGEST_COMMENT = 2000


@dataclass
class Group:
    part: Sheet
    table: Table
    faults: list[tuple[pl.Series, str, pl.Series | str]] = field(default_factory=list)
    columns: dict[str, pl.Series] = field(default_factory=dict)
    has_bad_value: pl.Series | bool = False

    def read(self, roles: dict[str, list[int]], options: ReadOptions) -> None:
        if self.table.kind is Kind.PAST_MEASUREMENTS:
            self._figures(roles, options)
        for role, columns in roles.items():
            if role not in _NOT_VALUES and role not in FIGURES:
                found = [self._value(role, at) for at in columns]
                mean = role == TEMPERATURE and len(found) > 1
                frame = pl.DataFrame({str(at): each for at, each in enumerate(found)})
                self.columns[role] = frame.mean_horizontal().round(9) if mean else found[0]
        if "operating_point" in roles:
            heat = self.columns.get(
                TEMPERATURE, pl.repeat(None, len(self.part.body), dtype=pl.Float64, eager=True)
            )
            self._infer(
                "operating_point", roles["operating_point"], heat.floor(), pl.String, _operating_point
            )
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

    def _figures(self, roles: dict[str, list[int]], options: ReadOptions) -> None:
        stated = (each.unit for each in self.table.columns if each.role in ("qm_positive", "qm_negative"))
        own = (self.table.columns[at].unit for role in roles if role.startswith("qm_") for at in roles[role])
        unit = next(filter(None, own), None) or next(filter(None, stated), None) or options.unit or "raw"
        units = pl.repeat(unit, len(self.part.body), eager=True)
        for at in roles.get("unit", [])[:1]:
            cells = values.texts(self.part, at)
            named = values.mapped(
                cells, lambda text: unit_named(text) if unit_named(text) in AMPLITUDE_UNITS else None
            )
            bad = cells.is_not_null() & named.is_null()
            self.refuse(bad, "bad_value", self.about(at, bad, "a unit such as mV"))
            units = named.fill_null(unit)
        self.columns["unit"] = units
        scales: Scales = {None: (1, 0)} | {
            other: (factor, 0) for other in AMPLITUDE_UNITS if (factor := converted(1, other, unit))
        }
        for role in [role for role in (*FIGURES, "full_scale") if role in roles]:
            is_nqn = role.startswith("nqn")
            found = self._number(
                roles[role][0],
                dict.fromkeys((None, *AMPLITUDE_UNITS), (1, 0)) if is_nqn else scales,
                (-LARGEST_VALUE, LARGEST_VALUE),
                role in FIGURES,
            )
            # Some tables write −Qm with its sign. In decibels the sign is part of the level.
            self.columns[role] = found.zip_with(units.str.starts_with("dB") & (not is_nqn), found.abs())
        if "range" in roles:
            self._infer("full_scale", roles["range"], units, pl.Float64, self._range_top)

    def _range_top(self, at: int, text: str, unit: str) -> float | None:
        return visits.range_top(text, self.table.columns[at].unit, unit, self.part.decimal_mark)

    def _value(self, role: str, at: int) -> pl.Series:
        is_logged = (
            role in DEFINITIONS and self.table.kind in VALUES_OF
        )  # A historian has many words for a gap.
        if ROLES[role].scales:
            return self._number(
                at,
                ROLES[role].scales,
                ROLES[role].limits,
                role in VALUES_OF.get(self.table.kind, ()),
                is_logged,
            )
        cells = values.texts(self.part, at)
        if role != "online":
            return cells
        found = values.mapped(cells, visits.yes_or_no, pl.Boolean)
        self._note_unclear(at, cells.is_not_null() & found.is_null())
        return found

    def _number(
        self, at: int, scales: Scales, limits: tuple[float, float], is_main: bool, takes_words: bool = False
    ) -> pl.Series:
        found = values.measured(self.part, at, self.table.columns[at].unit, scales)
        bad = outside = ~found.is_between(*limits).fill_null(True)
        self.refuse(
            outside, "bad_value", self.about(at, outside, f"a number from {limits[0]:g} to {limits[1]:g}")
        )
        if found.null_count() > self.part.cells(at).null_count():
            cells = values.texts(self.part, at).set(found.is_not_null(), None)
            unclear = cells.str.contains(r"^[-+]?\d+,\d{3}( \(text\))?$").fill_null(False)
            self.refuse(
                unclear, "decimal_mark", self.about(at, unclear, "it so that its decimal mark is clear")
            )
            wrong = cells.str.contains(r"^\W*\d").fill_null(False) if takes_words else cells.is_not_null()
            self.refuse(wrong, "bad_value", self.about(at, wrong, "a number, or leave it empty"))
            if takes_words and self.table.kind is not Kind.CONDITIONS:
                self._note_unclear(at, cells.is_not_null())
            bad = bad | wrong
        if is_main:
            self.has_bad_value = bad | self.has_bad_value
        return found

    def _infer(
        self, name: str, columns: list[int], beside: pl.Series, dtype: Any, understand: Callable[..., Any]
    ) -> None:
        """Read a value that can also be inferred. Of several columns, the first that is understood counts."""
        found = self.columns.get(name, pl.repeat(None, len(beside), dtype=dtype, eager=True))
        qms = [self.columns[role] for role in ("qm_positive", "qm_negative") if role in self.columns]
        for at in columns:
            pairs = pl.DataFrame({"text": values.texts(self.part, at), "beside": beside}).to_struct()
            new = values.mapped(
                pairs, lambda each, at=at: each["text"] and understand(at, *each.values()), dtype
            )  # type: ignore[misc]
            for qm in qms if name == "full_scale" else ():
                new = new.set(
                    ((qm > _BEYOND_RANGE * new) & ~beside.str.starts_with("dB")).fill_null(False), None
                )
            found = found.fill_null(new)
        self.columns[name] = found
        for at in columns:
            self._note_unclear(at, found.is_null() & values.texts(self.part, at).is_not_null())

    def _note_unclear(self, at: int, unclear: pl.Series) -> None:
        if unclear.any():
            cells = values.texts(self.part, at).set(~unclear, None).str.slice(0, 40)
            said = '"' + cells + f'" under {quoted(self.table.columns[at].heading)}'
            self.columns["unclear"] = (
                values.joined([self.columns["unclear"], said], ", ") if "unclear" in self.columns else said
            )

    def _comment(self, at: int) -> pl.Series:
        column, cells = self.table.columns[at], values.texts(self.part, at)
        return f"{column.heading}: " + cells if column.is_unexplained and column.heading else cells


def _operating_point(_: int, text: str, temperature_c: float | None) -> str | None:
    return visits.operating_point(text, temperature_c)
