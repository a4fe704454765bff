"""Whole columns of a sheet as Python values, by their role. A column that is absent is all None."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TypeVar

from classifier.readers import limits
from classifier.readers.cells.sheet import MISSING, Sheet
from classifier.readers.conditions import DEFINITIONS, Conditions, Scales
from classifier.readers.errors import ReadError, quoted
from classifier.readers.options import ReadOptions
from classifier.readers.parsing import dates, names
from classifier.readers.parsing.headings import Heading
from classifier.readers.parsing.units import AMPLITUDE_UNITS, unit_named
from classifier.readers.recording import SensorHint

T = TypeVar("T")
_YES = ("1", "1.0", "yes", "y", "true", "on", "online", "on-line", "running", "closed")
_NO = ("0", "0.0", "no", "n", "false", "off", "offline", "off-line", "stopped", "open")
_YES_OR_NO = dict.fromkeys(_YES, True) | dict.fromkeys(_NO, False)


@dataclass(frozen=True)
class Fields:
    sheet: Sheet
    options: ReadOptions

    def side_by_side(self, roles: Collection[str]) -> dict[str | None, "Fields"]:
        """Columns such as "Qm+ A" and "Qm+ B" as one table for each qualifier. Other columns are shared."""
        headings = self.sheet.layout.headings
        qualifiers = dict.fromkeys(
            each.qualifier for each in headings if each.role in roles and each.qualifier
        )
        limits.check_channels(len(qualifiers))

        def only(qualifier: str) -> Fields:
            own = [
                Heading(h.text) if h.role in roles and h.qualifier not in ("", qualifier) else h
                for h in headings
            ]
            return Fields(self.sheet.with_headings(own), self.options)

        return {qualifier.upper(): only(qualifier) for qualifier in qualifiers} or {None: self}

    def texts(self, role: str) -> list[str | None]:
        column = self.sheet.column(role)
        return [None] * len(self.sheet.body) if column is None else self.sheet.texts(column).to_list()

    def required(self, role: str, values: list[T | None]) -> list[T]:
        if (column := self.sheet.column(role)) is None:
            raise ReadError(f"The table has no {role} column. Add one, as in the template.")
        if None in values:
            raise ReadError(f"{self.sheet.place(values.index(None), column)} is empty. Fill it in.")
        return [value for value in values if value is not None]

    def required_texts(self, role: str) -> list[str]:
        return self.required(role, self.texts(role))

    def converted(self, role: str, convert: Callable[[str], T | None], wanted: str) -> list[T | None]:
        """`convert` gives None for a text that is not what is wanted."""
        texts = self.texts(role)
        values = {text: convert(text) for text in set(texts) if text}
        for index, text in enumerate(texts):
            if text and values[text] is None and text.lower() not in MISSING:
                place = self.sheet.place(index, self.sheet.columns(role)[0])
                raise ReadError(f"{place} holds {quoted(text)}. Write {wanted}, or remove the row.")
        return [values[text] if text else None for text in texts]

    def stated(self, *roles: str, qualifier: str | None = None) -> list[tuple[Heading, list[str | None]]]:
        """The columns of these roles, which may be several, with None for each missing value."""
        return [
            (each, [None if (text or "").lower() in MISSING else text for text in self.sheet.texts(column)])
            for column, each in enumerate(self.sheet.layout.headings)
            if each.role in roles and each.qualifier.upper() in ("", qualifier)
        ]

    def numbers(self, role: str, scales: Scales | None = None) -> list[float | None]:
        if (column := self.sheet.column(role)) is None:
            return [None] * len(self.sheet.body)
        values, unit = self.sheet.numbers(column, required=False)
        if scales and unit not in scales:
            name, allowed = quoted(self.sheet.layout.headings[column].text), ", ".join(filter(None, scales))
            raise ReadError(f"The column {name} needs one of these units in its name: {allowed}.")
        factor, offset = scales[unit] if scales else (1, 0)
        values = values if (factor, offset) == (1, 0) else (values * factor + offset).round(9)
        return [None if math.isnan(value) else value for value in values.tolist()]

    @property
    def date_role(self) -> str:
        return "time" if "time" in self.sheet.roles and "date" not in self.sheet.roles else "date"

    def moments(self) -> list[datetime | None]:
        """From one column, or from a date column and a time column."""
        day_first = dates.day_comes_first(filter(None, self.texts(self.date_role)), self.options)
        wanted = "a date such as 2026-03-25 14:30"
        moments = self.converted(self.date_role, lambda text: dates.parse(text, day_first), wanted)
        if self.date_role == "date" and "time" in self.sheet.roles:
            clocks = self.converted(
                "time", lambda text: dates.parse(f"2001-01-01 {text}", True), "a time such as 14:30"
            )
            pairs = zip(moments, clocks, strict=True)
            moments = [
                datetime.combine(day, clock.timetz()) if day and clock else day for day, clock in pairs
            ]
        if any(each.utc for each in self.sheet.layout.headings):
            return [moment and moment.replace(tzinfo=moment.tzinfo or UTC) for moment in moments]
        return moments

    def stator_phases(self) -> list[str | None]:
        return self.converted("phase", names.stator_phase, "A, B or C")

    @property
    def unit_is_amplitude(self) -> bool:
        """A column "Unit" holds either mV and the like, or the generator."""
        return any(unit_named(text) in AMPLITUDE_UNITS for text in set(self.texts("unit")) if text)

    @property
    def generator_role(self) -> str:
        by_unit = "generator" not in self.sheet.roles and "unit" in self.sheet.roles
        return "unit" if by_unit and not self.unit_is_amplitude else "generator"

    def sensor_hints(self) -> list[SensorHint]:
        columns = (
            self.texts("plant"),
            self.texts(self.generator_role),
            self.stator_phases(),
            self.texts("sensor"),
        )
        rows = list(zip(*columns, strict=True))
        hints = {row: SensorHint(*row) for row in set(rows)}  # A long table names few sensors.
        return [hints[row] for row in rows]

    def conditions(self) -> list[Conditions]:
        columns = [
            self.numbers(each.role, each.scales)
            if each.unit
            else self.converted(each.role, lambda text: _YES_OR_NO.get(text.lower()), "yes or no")
            for each in DEFINITIONS.values()
        ]
        return [Conditions(*row) for row in zip(*columns, strict=True)]
