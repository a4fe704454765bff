"""One sheet of each kind of table without a pattern, to its rows."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any
from zoneinfo import available_timezones

from classifier.readers.errors import ReadError
from classifier.readers.kinds import READING_ROLES, Kind
from classifier.readers.recording import SensorHint
from classifier.readers.rows import Asset, ConditionsSample, Label, ManifestEntry, PastReading
from classifier.readers.table.fields import KILOVOLTS, Fields, Scales
from classifier.readers.units import AMPLITUDE_UNITS, SECONDS_PER, unit_named
from classifier.sources import Source

_MEGAVOLT_AMPERES: Scales = {None: (1, 0), "MVA": (1, 0), "kVA": (1e-3, 0)}
_SECONDS: Scales = {unit: (seconds, 0) for unit, seconds in SECONDS_PER.items()}
_SOURCES = {source.casefold(): source for source in Source}


def past_readings(fields: Fields) -> list[PastReading]:
    moments = fields.required(fields.date_role, fields.moments())
    hints = fields.sensor_hints()
    if fields.sheet.name and not any(hint != SensorHint() for hint in hints):
        named = not re.fullmatch(r"(Sheet|Tabelle|Feuil|Hoja) ?\d+", fields.sheet.name)
        hints = [SensorHint(sensor=fields.sheet.name if named else None)] * len(hints)
    units = _reading_units(fields)
    columns = [
        # Some tables write −Qm with its sign. In decibels the sign is part of the level.
        [
            v if v is None or (role[0] == "q" and "dB" in unit) else abs(v)
            for v, unit in zip(fields.numbers(role), units, strict=True)
        ]
        for role in READING_ROLES
    ]
    rows = zip(fields.sheet.row_numbers, moments, hints, units, *columns, fields.conditions(), strict=True)
    return [PastReading(*row) for row in rows]


def _reading_units(fields: Fields) -> list[str]:
    sheet = fields.sheet
    columns = sheet.columns("qm_positive") + sheet.columns("qm_negative")
    stated = {unit for column in columns if (unit := sheet.numbers(column, required=False)[1])}
    if len(stated) > 1 or not stated <= set(AMPLITUDE_UNITS):
        raise ReadError(f"Qm is given in {' and '.join(sorted(stated))}. Use one amplitude unit, such as mV.")
    default = stated.pop() if stated else fields.options.unit or "raw"
    if not fields.unit_is_amplitude:
        return [default] * len(sheet.body)
    return [unit or default for unit in fields.converted("unit", _amplitude_unit, "a unit such as mV")]


def _amplitude_unit(text: str) -> str | None:
    return unit if (unit := unit_named(text)) in AMPLITUDE_UNITS else None


def assets(fields: Fields) -> list[Asset]:
    rows = zip(
        fields.sheet.row_numbers,
        fields.required("plant", fields.texts("plant")),
        fields.required(fields.generator_role, fields.texts(fields.generator_role)),
        fields.stator_phases(),
        fields.texts("sensor"),
        fields.converted("time_zone", lambda text: _zones().get(text.lower()), "a zone such as Europe/Oslo"),
        fields.numbers("line_hz"),
        fields.numbers("rating", _MEGAVOLT_AMPERES),
        fields.numbers("voltage", KILOVOLTS),
        *map(fields.texts, ("cooling", "insulation", "position", "sensor_kind")),
        fields.numbers("interval", {None: (1, 0), "days": (1, 0)}),
        fields.numbers("phase_offset", {None: (1, 0), "degrees": (1, 0)}),
        strict=True,
    )
    return [Asset(*row) for row in rows]


@cache
def _zones() -> dict[str, str]:
    return {zone.lower(): zone for zone in available_timezones()}


def conditions(fields: Fields) -> list[ConditionsSample]:
    moments = fields.required(fields.date_role, fields.moments())
    plants, generators = fields.texts("plant"), fields.texts(fields.generator_role)
    return list(
        map(ConditionsSample, fields.sheet.row_numbers, moments, plants, generators, fields.conditions())
    )


def manifest(fields: Fields) -> list[ManifestEntry]:
    files = fields.required("file", fields.texts("file"))
    columns = fields.texts("channel"), fields.sensor_hints(), fields.moments(), fields.conditions()
    return list(
        map(ManifestEntry, fields.sheet.row_numbers, files, *columns, fields.numbers("duration", _SECONDS))
    )


def labels(fields: Fields) -> list[Label]:
    wanted = f"Und, or sources among {', '.join(Source)} joined by +"
    files = fields.required("file", fields.texts("file"))
    sources = fields.required("sources", fields.converted("sources", _sources, wanted))
    generators = fields.required("generator", fields.texts("generator"))
    return list(map(Label, fields.sheet.row_numbers, files, sources, generators, fields.texts("stage")))


def _sources(text: str) -> tuple[Source, ...] | None:
    words = [word.strip() for word in text.casefold().split("+")]
    if words == ["und"]:
        return ()
    return tuple(dict.fromkeys(_SOURCES[word] for word in words)) if set(words) <= _SOURCES.keys() else None


READERS: dict[Kind, Callable[[Fields], list[Any]]] = {
    Kind.PAST_READINGS: past_readings,
    Kind.ASSETS: assets,
    Kind.CONDITIONS: conditions,
    Kind.MANIFEST: manifest,
    Kind.LABELS: labels,
}
