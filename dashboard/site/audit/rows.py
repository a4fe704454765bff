"""Put the difference between two states of a row into words."""

from dataclasses import dataclass
from typing import Any

from django.contrib.auth.models import User
from django.db import models
from django.db.models import Model

from dashboard.fleet.models import Generator, Plant, Sensor
from dashboard.health.models import Assessment
from dashboard.measurements.models import Analysis, Label, Measurement, SourceLevel, Upload
from dashboard.site.models import AuditEntry, Grant, Token
from dashboard.uploads.models import LoggedConditions

Key = tuple[type[Model], Any]
Kind = AuditEntry.Kind

LONGEST_VALUE = 200
_WITHOUT_PLANT = (User, Token, Grant, Upload)
_DERIVED = (AuditEntry, Analysis, Assessment, SourceLevel)
_KINDS: dict[type[Model], Kind] = dict.fromkeys((User, Token, Grant), Kind.ACCESS) | {Label: Kind.LABEL}
_UNTOLD = {
    "id",
    "digest",
    "last_login",
    "last_used_at",
    "nqn_spans",
    "is_staff",
    "is_superuser",
    "date_joined",
}


@dataclass(frozen=True)
class State:
    name: str
    plant_id: int | None
    values: dict[str, str]


def is_audited(model: type[Model]) -> bool:
    return model in _WITHOUT_PLANT or (hasattr(model, "PLANT_PATH") and model not in _DERIVED)


def is_part_of_upload(row: Model) -> bool:
    """An upload is one entry, however many measurements it holds."""
    return getattr(row, "upload_id", None) is not None


def state(key: Key) -> State | None:
    """As it is stored now."""
    model, pk = key
    blobs = [field.name for field in model._meta.fields if isinstance(field, models.BinaryField)]
    row = model._base_manager.filter(pk=pk).defer(*blobs).first()
    if row is None:
        return None
    told = [field for field in model._meta.fields if field.name not in blobs and _is_told(model, field)]
    return State(_name(row), _plant_id(row), {str(each.verbose_name): _value(row, each) for each in told})


def entries(key: Key, before: State | None) -> list[AuditEntry]:
    if key[0] is Upload:
        return [] if before else _upload_entries(key[1])
    model, after = key[0], state(key)
    changes = _changes(before.values if before else {}, after.values if after else {})
    if not (subject := after or before) or not changes:
        return []
    verb, kind = ("Changed", Kind.EDIT) if before else ("Added", Kind.ADDITION)
    verb, kind = (verb, kind) if after else ("Removed", Kind.REMOVAL)
    kind = Kind.LABEL if kind is Kind.EDIT and changes[0][0] == "label" else _KINDS.get(model, kind)
    # What moves to another plant is logged at both. A plant may itself have been removed.
    plants = Plant.objects.filter(
        pk__in=[each.plant_id for each in (before, after) if each and each.plant_id]
    )
    return [
        AuditEntry(kind=kind, summary=f"{verb} {subject.name}", changes=changes, plant=plant)
        for plant in [*plants] or [None]  # type: ignore[list-item]
    ]


def _changes(before: dict[str, str], after: dict[str, str]) -> list[list[str]]:
    pairs = ((name, before.get(name, ""), after.get(name, "")) for name in before | after)
    return [
        [name, "", "(not shown)"]
        if name in ("password", "webhook address")
        else [name, old[:LONGEST_VALUE], new[:LONGEST_VALUE]]
        for name, old, new in pairs
        if old != new
    ]


def _is_told(model: type[Model], field: models.Field) -> bool:
    if model is Measurement:  # A worker may be writing its other columns.
        return field.name in ("label", "read_options") or (field.editable and not field.primary_key)
    return field.name not in _UNTOLD and not getattr(field, "auto_now_add", False)


def _value(row: Model, field: models.Field) -> str:
    value = getattr(row, field.name)
    if isinstance(value, Sensor):
        return _name(value)
    if field.choices:
        return str(getattr(row, f"get_{field.name}_display")() or "")
    return "" if value in (None, {}, []) else str(value)


def _name(row: Model) -> str:
    if isinstance(row, Sensor):
        return f"sensor {row.pk} ({row.generator}, {row})"
    if isinstance(row, Label):
        return f"label {row} on measurement {row.measurement_id}"
    if isinstance(row, User | Plant | Generator | Grant):
        return f"{'role of' if isinstance(row, Grant) else row._meta.verbose_name} {row}"
    return f"{row._meta.verbose_name} {row.pk} ({row})"


def _plant_id(row: Model) -> int | None:
    if path := getattr(row, "PLANT_PATH", None):
        return type(row)._base_manager.filter(pk=row.pk).values_list(path, flat=True).first()
    if isinstance(row, User | Token):
        plants = set(row.grants.values_list("plant", flat=True))
        return plants.pop() if len(plants) == 1 else None
    return getattr(row, "plant_id", None)


def upload_summary(pk: int, name: str) -> str:
    return f"Sent upload {pk} ({name})"


def _upload_entries(pk: int) -> list[AuditEntry]:
    """One for each plant that it brought something for."""
    of_readings = Measurement.objects.filter(upload=pk).values_list(Measurement.PLANT_PATH, flat=True)
    plants = [*of_readings.distinct()] or [
        *LoggedConditions.objects.filter(line__upload=pk)
        .values_list("generator__plant", flat=True)
        .distinct()
    ]
    return [
        AuditEntry(kind=Kind.UPLOAD, summary=upload_summary(pk, name), plant_id=plant_id)
        for name in Upload.objects.filter(pk=pk).values_list("name", flat=True)
        for plant_id in plants or [None]
    ]
