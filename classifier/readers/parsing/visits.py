"""How a test report words its operating points, gain ranges, visits and couplers' roles."""

import re
from collections.abc import Hashable, Sequence
from datetime import date, timedelta
from functools import lru_cache

from classifier.readers.parsing import dates
from classifier.readers.parsing.units import converted, folded, unit_named

LONGEST_VISIT = timedelta(days=60)
HOT_FROM_C = 50
_LOADS = {
    "NL": "nl no zero snl speedno un avide vide sanscharge envacio vacio sincarga emvazio avazio vazio"
    " semcarga leerlauf",
    "PL": "pl part partial half reduced chargepartielle cargaparcial mediacarga meiacarga teillast",
    "FL": "fl full rated base pleinecharge plenacarga cargaplena volllast vollast nennlast",
}
_LOAD_CODES = {word: code for code, words in _LOADS.items() for word in words.split()}
_COLD = "cold|cool|a?froide?|(?:en|a)?fri[oa]|kalt"
_HEAT = f"hot|warm|a?chaude?|(?:en)?caliente|a?quente|heiss|{_COLD}"
_POINT = re.compile(rf"({_HEAT})?({'|'.join(_LOAD_CODES)})(?:load(?:ed)?)?({_HEAT}|h|c)?")
_ROLES = dict.fromkeys(("winding", "machine", "generator", "stator", "m", "maquina", "maschine"), "winding")
_ROLES |= dict.fromkeys(("system", "sys", "grid", "s", "systeme", "sistema", "reseau", "netz"), "system")
_YES = "1 1.0 yes y true on online on-line running closed oui vrai si sim verdadero verdadeiro ja wahr ein"
_NO = "0 0.0 no n false off offline off-line stopped open non faux nao falso nein falsch aus"
_YES_OR_NO = dict.fromkeys(_YES.split(), True) | dict.fromkeys(_NO.split(), False)
_SENSOR_KINDS = {
    "slot_coupler": r"slot|\bssc\b",
    "hfct": r"[hr]fct|current transformer",
    "uhf": "uhf|antenn",
    "coupler": r"coupl|koppl|acopla|capacit|\bemc\b|\d ?[pn]f\b",
    "other": "^other$",
}
_BOUND = r"([-+±]?\d[\d.,' ]*) ?((?!to|bis)[a-z]+)?"
_RANGE = re.compile(rf"(?:{_BOUND} ?(?:-|—|to|bis|\.\.+|/|~) ?)?{_BOUND}")

Mention = tuple[Hashable, str | None, date | None]  # A row's generator, its visit as written, and its day.


def operating_point(text: str, temperature_c: float | None = None) -> str | None:
    """Return a code such as FLH. Without "hot" or "cold", the temperature decides, and then custom."""
    parts = text, *re.split(r"[(:]| [-–] ", text)  # As in "FLH (83 °C)".
    matches = (_POINT.fullmatch(re.sub(r"[\W_]", "", folded(part))) for part in parts)
    if not (match := next(filter(None, matches), None)):
        return None
    load = _LOAD_CODES[match[2]]
    if heat := match[1] or match[3]:
        return load + ("C" if re.fullmatch(f"c|{_COLD}", heat) else "H")
    return load + ("H" if (load != "NL" if temperature_c is None else temperature_c >= HOT_FROM_C) else "C")


def role(text: str) -> str | None:
    return _ROLES.get(re.sub(r"[-_ ]*(side|end)$", "", folded(text)))


def yes_or_no(text: str) -> bool | None:
    return _YES_OR_NO.get(folded(text))


def sensor_kind(text: str) -> str | None:
    return next((kind for kind, words in _SENSOR_KINDS.items() if re.search(words, folded(text))), None)


def range_top(text: str, column_unit: str | None, unit: str, decimal_mark: str | None) -> float | None:
    """Return the top of a gain range such as "50–850 mV", in `unit`."""
    from classifier.readers.cells.numbers import value_of

    if not (match := _RANGE.fullmatch(folded(text[:60]).replace("+/-", "±"))):
        return None
    low, top = (value_of((match[group] or "").lstrip("±"), decimal_mark) for group in (1, 3))
    if top is None or (low is not None and match[2] in (None, match[4]) and low >= top):
        return None
    written = (unit_named(match[4]) or match[4]) if match[4] else column_unit
    return converted(top, written or unit, unit) if top > 0 or "dB" in unit else None


def visit_days(mentions: Sequence[Mention]) -> list[date | None]:
    """Return the day of each row's visit: the one that it states, or the first that shares its label."""
    days: dict[Mention, date | None] = {}
    firsts: dict[tuple[Hashable, str], date] = {}
    for mention in sorted(set(mentions), key=lambda mention: mention[2] or date.min):
        generator, text, day = mention
        days[mention] = _stated_day(text, day) if text else None
        if text and day and not days[mention]:
            label = generator, folded(text).rstrip(".")
            if day - firsts.setdefault(label, day) > LONGEST_VISIT:
                firsts[label] = day
            days[mention] = firsts[label]
    return [days[mention] for mention in mentions]


def _stated_day(text: str, measured_on: date | None) -> date | None:
    """The row's own day settles 03/04/2026, and shows that 45001 is a work order and no date."""
    days = _days_meant(text)
    if measured_on is None:
        return days[0] if len(days) == 1 else None
    near = [day for day in days if abs(day - measured_on) <= LONGEST_VISIT]
    return min(near, key=lambda day: abs(day - measured_on), default=None)


@lru_cache(4096)
def _days_meant(text: str) -> list[date]:
    return sorted({moment.date() for day_first in (True, False) if (moment := dates.parse(text, day_first))})
