"""Read the columns whose values can also be inferred. An unclear cell is noted, and refuses nothing."""

from collections.abc import Callable
from functools import cache
from typing import TypeVar

from classifier.readers.conditions import Conditions
from classifier.readers.errors import quoted
from classifier.readers.parsing import visits
from classifier.readers.tables.fields import Fields

T = TypeVar("T")
# A Qm this many times a range's top shows that the cell is something else, such as the range's number.
_BEYOND_RANGE = 2


class Inferable:
    def __init__(self, fields: Fields, qualifier: str | None = None) -> None:
        self.fields, self.qualifier = fields, qualifier
        self.unclear: list[tuple[str, ...]] = [()] * len(fields.sheet.body)

    def roles(self) -> list[str | None]:
        return self._read(["role"], lambda text, *_: visits.role(text))

    def visit_texts(self) -> list[str | None]:
        return self._read(["visit"], lambda text, *_: text)

    def operating_points(self, conditions: list[Conditions]) -> list[str | None]:
        point = cache(visits.operating_point)
        return self._read(
            ["operating_point"], lambda text, _, row: point(text, conditions[row].winding_temperature_c)
        )

    def full_scales(self, units: list[str], *qms: list[float | None]) -> list[float | None]:
        range_top = cache(visits.range_top)

        def top_of(text: str, column_unit: str | None, row: int) -> float | None:
            top = range_top(text, column_unit, units[row], self.fields.sheet.decimal_mark)
            highest = max(qm[row] or 0 for qm in qms)
            return None if top and "dB" not in units[row] and highest > _BEYOND_RANGE * top else top

        return self._read(["range", "gain_range"], top_of, self.fields.numbers("full_scale"))

    def _read(
        self,
        roles: list[str],
        understand: Callable[[str, str | None, int], T | None],
        known: list[T | None] | None = None,
    ) -> list[T | None]:
        """Of several such columns, the first that is understood counts."""
        values, doubts = known or [None] * len(self.unclear), dict[int, str]()
        for heading, texts in self.fields.stated(*roles, qualifier=self.qualifier):
            for row, text in enumerate(texts):
                if text and values[row] is None:
                    values[row] = understand(text, heading.unit, row)
                    if values[row] is None:
                        doubts.setdefault(row, f"{quoted(text)} under {quoted(heading.text)}")
        for row, doubt in doubts.items():
            self.unclear[row] += (doubt,) if values[row] is None else ()
        return values
