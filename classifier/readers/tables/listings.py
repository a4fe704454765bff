"""One sheet of each kind of table without a pattern, to its rows."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from itertools import starmap
from typing import Any, TypeVar
from zoneinfo import available_timezones

from classifier.readers.conditions import KILOVOLTS, Scales
from classifier.readers.errors import ReadError
from classifier.readers.kinds import CONDITION_ROLES, MEASUREMENT_ROLES, Kind
from classifier.readers.parsing import names, visits
from classifier.readers.parsing.units import AMPLITUDE_UNITS, SECONDS_PER, unit_named
from classifier.readers.recording import SensorHint
from classifier.readers.tables.fields import Fields
from classifier.readers.tables.inferable import Inferable
from classifier.readers.tables.rows import (
    OTHER_FINDINGS,
    Asset,
    ConditionsSample,
    Label,
    ManifestEntry,
    PastMeasurement,
)
from classifier.sources import Source

T = TypeVar("T")
_DAYS: Scales = {None: (1, 0), "days": (1, 0)}
_MEGAVOLT_AMPERES: Scales = {None: (1, 0), "MVA": (1, 0), "kVA": (1e-3, 0)}
_DEGREES: Scales = {None: (1, 0), "degrees": (1, 0)}
_SECONDS: Scales = {unit: (seconds, 0) for unit, seconds in SECONDS_PER.items()}
_UNNAMED_SHEET = r"(Sheet|Tabelle|Feuil|Hoja|Planilha) ?\d+"
_SOURCES = {source.casefold(): source for source in Source}


def _rows(row_type: type[T], **columns: Sequence[Any]) -> list[T]:
    """From one column for each field of the dataclass."""
    in_order = [columns[name] for name in row_type.__annotations__]
    return list(starmap(row_type, zip(*in_order, strict=True)))


def past_measurements(fields: Fields) -> list[PastMeasurement]:
    moments, measurements = fields.required(fields.date_role, fields.moments()), []
    for qualifier, own in fields.side_by_side(MEASUREMENT_ROLES).items():
        units, conditions, stated = _measurement_units(own), own.conditions(), Inferable(own, qualifier)
        qms = [list(map(_magnitude, own.numbers(role), units)) for role in ("qm_positive", "qm_negative")]
        measurements += _rows(
            PastMeasurement,
            row=own.sheet.row_numbers,
            measured_at=moments,
            unit=units,
            qm_positive=qms[0],
            qm_negative=qms[1],
            nqn_positive=list(map(_magnitude, own.numbers("nqn_positive"))),
            nqn_negative=list(map(_magnitude, own.numbers("nqn_negative"))),
            sensor_hint=_measurement_sensors(own, qualifier),
            conditions=conditions,
            full_scale=stated.full_scales(units, *qms),
            qm_method=own.texts("qm_method"),
            operating_point=stated.operating_points(conditions),
            visit=stated.visit_texts(),
            role=stated.roles(),
            unclear=stated.unclear,
        )
    return measurements


def _magnitude(value: float | None, unit: str = "") -> float | None:
    """Some tables write −Qm with its sign. In decibels the sign is part of the level."""
    return value if value is None or "dB" in unit else abs(value)


def _measurement_sensors(fields: Fields, qualifier: str | None) -> list[SensorHint]:
    """From the columns, from the names of columns side by side, or else from the sheet's name."""
    hints, name = fields.sensor_hints(), qualifier or fields.sheet.name
    if qualifier and (phase := names.stator_phase(qualifier)):
        return [SensorHint(phase=phase) | hint for hint in hints]
    if name and (qualifier or set(hints) == {SensorHint()}) and not re.fullmatch(_UNNAMED_SHEET, name):
        return [SensorHint(sensor=name) | hint for hint in hints]
    return hints


def _measurement_units(fields: Fields) -> list[str]:
    sheet = fields.sheet
    columns = sheet.columns("qm_positive") + sheet.columns("qm_negative") + sheet.columns("full_scale")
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
    stated = Inferable(fields)
    return _rows(
        Asset,
        row=fields.sheet.row_numbers,
        plant=fields.required_texts("plant"),
        generator=fields.required_texts(fields.generator_role),
        phase=fields.stator_phases(),
        sensor=fields.texts("sensor"),
        time_zone=fields.converted("time_zone", _zone, "a zone such as Europe/Oslo"),
        line_hz=fields.numbers("line_hz"),
        rating_mva=fields.numbers("rating", _MEGAVOLT_AMPERES),
        voltage_kv=fields.numbers("voltage", KILOVOLTS),
        cooling=fields.texts("cooling"),
        insulation=fields.texts("insulation"),
        position=fields.texts("position"),
        sensor_kind=fields.texts("sensor_kind"),
        interval_days=fields.numbers("interval", _DAYS),
        phase_offset_deg=fields.numbers("phase_offset", _DEGREES),
        role=stated.roles(),
        unclear=stated.unclear,
    )


def _zone(text: str) -> str | None:
    return _zones().get(text.lower())


@cache
def _zones() -> dict[str, str]:
    return {zone.lower(): zone for zone in available_timezones()}


def conditions(fields: Fields) -> list[ConditionsSample]:
    """A historian may put generators side by side, as "G1 MW" and "G2 MW"."""
    moments, samples = fields.required(fields.date_role, fields.moments()), []
    qualifiers = {each.qualifier for each in fields.sheet.layout.headings if each.role in CONDITION_ROLES}
    by_generator = all(re.fullmatch(r"((g|u|gen|unit) ?\d+)?", qualifier) for qualifier in qualifiers)
    for name, own in fields.side_by_side(CONDITION_ROLES if by_generator else ()).items():
        samples += _rows(
            ConditionsSample,
            row=own.sheet.row_numbers,
            at=moments,
            plant=own.texts("plant"),
            generator=[name or generator for generator in own.texts(own.generator_role)],
            conditions=own.conditions(),
        )
    return samples


def manifest(fields: Fields) -> list[ManifestEntry]:
    sensors, moments, conditions = fields.sensor_hints(), fields.moments(), fields.conditions()
    stated = Inferable(fields)
    mentions = [
        ((sensor.plant, sensor.generator or sensor.sensor), visit, moment.date() if moment else None)
        for sensor, visit, moment in zip(sensors, stated.visit_texts(), moments, strict=True)
    ]
    return _rows(
        ManifestEntry,
        row=fields.sheet.row_numbers,
        file=fields.required_texts("file"),
        channel=fields.texts("channel"),
        sensor_hint=sensors,
        measured_at=moments,
        conditions=conditions,
        duration_s=fields.numbers("duration", _SECONDS),
        operating_point=stated.operating_points(conditions),
        visit_date=visits.visit_days(mentions),
        unclear=stated.unclear,
    )


def labels(fields: Fields) -> list[Label]:
    wanted = f"Und, or sources among {', '.join(Source)} joined by +"
    return _rows(
        Label,
        row=fields.sheet.row_numbers,
        file=fields.required_texts("file"),
        sources=fields.required("sources", fields.converted("sources", _sources, wanted)),
        generator=fields.required_texts("generator"),
        stage=fields.texts("stage"),
        phase_offset_deg=fields.numbers("phase_offset", _DEGREES),
        other=list(map(_other_finding, fields.required_texts("sources"))),
    )


def _other_finding(text: str) -> str | None:
    return text.casefold() if text.casefold() in OTHER_FINDINGS else None


def _sources(text: str) -> tuple[Source, ...] | None:
    words = [word.strip() for word in text.casefold().split("+")]
    if text.casefold() in ("und", *OTHER_FINDINGS):
        return ()
    return tuple(dict.fromkeys(_SOURCES[word] for word in words)) if set(words) <= _SOURCES.keys() else None


READERS: dict[Kind, Callable[[Fields], list[Any]]] = {
    Kind.PAST_MEASUREMENTS: past_measurements,
    Kind.ASSETS: assets,
    Kind.CONDITIONS: conditions,
    Kind.MANIFEST: manifest,
    Kind.LABELS: labels,
}
