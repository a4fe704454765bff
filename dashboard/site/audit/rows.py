"""Put the difference between two states of a row into words.

A model that has a `PLANT_PATH` is audited. It may also set:

- `AUDITED = False`, if its rows are only derived from others.
- `AUDIT_KIND`, the kind of all its entries.
- `AUDIT_ALSO`, if workers write it too. Only its editable fields and these are then compared.
- `audit_name`, what an entry calls a row.
"""

from dataclasses import dataclass
from typing import Any

from django.contrib.auth.models import User
from django.db import models
from django.db.models import Model

from dashboard.site.models import AuditEntry, Grant, Token

Key = tuple[type[Model], Any]
Kind = AuditEntry.Kind

LONGEST_VALUE = 200
_ACCESS = (User, Token, Grant)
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
    return model in _ACCESS or (hasattr(model, "PLANT_PATH") and getattr(model, "AUDITED", True))


def state(key: Key) -> State | None:
    """Read a row as it is stored now."""
    model, pk = key
    blobs = [field.name for field in model._meta.fields if isinstance(field, models.BinaryField)]
    row = model._base_manager.filter(pk=pk).defer(*blobs).first()
    if row is None:
        return None
    told = [field for field in model._meta.fields if field.name not in blobs and _is_told(model, field)]
    return State(_name(row), _plant_id(row), {str(each.verbose_name): _value(row, each) for each in told})


def entries(key: Key, before: State | None) -> list[AuditEntry]:
    model, after = key[0], state(key)
    changes = _changes(before.values if before else {}, after.values if after else {})
    if not (subject := after or before) or not changes:
        return []
    verb, kind = ("Changed", Kind.EDIT) if before else ("Added", Kind.ADDITION)
    verb, kind = (verb, kind) if after else ("Removed", Kind.REMOVAL)
    kind = Kind.LABEL if kind is Kind.EDIT and changes[0][0] == "label" else kind
    kind = Kind.ACCESS if model in _ACCESS else getattr(model, "AUDIT_KIND", kind)
    # What moves to another plant is logged at both. A plant may itself have been removed.
    ids = [each.plant_id for each in (before, after) if each and each.plant_id]
    plants = AuditEntry.plant.field.related_model._base_manager.filter(pk__in=ids)
    return [
        AuditEntry(kind=kind, summary=f"{verb} {subject.name}", changes=changes, plant_id=plant_id)
        for plant_id in [*plants.values_list("pk", flat=True)] or [None]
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
    if also := getattr(model, "AUDIT_ALSO", ()):
        return field.name in also or (field.editable and not field.primary_key)
    return field.name not in _UNTOLD and not getattr(field, "auto_now_add", False)


def _value(row: Model, field: models.Field) -> str:
    value = getattr(row, field.name)
    if field.name == "sensor" and value:  # Its own name does not tell its generator.
        return _name(value)
    if field.choices:
        return str(getattr(row, f"get_{field.name}_display")() or "")
    return "" if value in (None, {}, []) else str(value)


def _name(row: Model) -> str:
    if isinstance(row, User | Grant):
        return f"{'role of' if isinstance(row, Grant) else 'user'} {row}"
    return getattr(row, "audit_name", f"{row._meta.verbose_name} {row.pk} ({row})")


def _plant_id(row: Model) -> int | None:
    if path := getattr(row, "PLANT_PATH", None):
        return type(row)._base_manager.filter(pk=row.pk).values_list(path, flat=True).first()
    if isinstance(row, User | Token):
        plants = set(row.grants.values_list("plant", flat=True))
        return plants.pop() if len(plants) == 1 else None
    return getattr(row, "plant_id", None)
