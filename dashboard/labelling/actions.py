"""Give, withdraw and undo labels. Each stays on record, and each change has its sensor assessed again."""

from collections import Counter
from collections.abc import Iterable, Sequence
from uuid import UUID, uuid4

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from dashboard import audit
from dashboard.models import AuditEntry, Label, Measurement, Plant

BATCH = 500


@transaction.atomic
def give(labels: Sequence[Label], user: User) -> UUID:
    """Put unsaved labels, one a measurement, in force as one action. Callers check access."""
    action, rows = uuid4(), _locked(label.measurement_id for label in labels)
    labels = [label for label in labels if label.measurement_id in rows]
    for label in labels:
        row = rows[label.measurement_id]
        label.user, label.action, label.replaces_id = user, action, row.label_id
        if label.phase_offset_deg is None:
            label.phase_offset_deg = row.sensor.phase_offset_deg
    for label in Label.objects.bulk_create(labels, BATCH):
        rows[label.measurement_id].label = label
    _save(rows.values())
    if len(labels) > 1:  # The audit log notes a single one by itself.
        _log(user, rows.values(), "Labelled {} readings at once")
    return action


@transaction.atomic
def withdraw(measurement: Measurement) -> None:
    """The model's verdict is in force again."""
    _save([Measurement(pk=measurement.pk, sensor_id=measurement.sensor_id, label=None)])


@transaction.atomic
def undo(labels: QuerySet[Label], user: User) -> int:
    """Each that is in force gives way to the label before it. Someone's later label stays."""
    undone = dict(labels.filter(undone_at=None).values_list("pk", "measurement"))
    rows = _locked(undone.values()).values()
    labels.filter(undone_at=None).update(undone_at=timezone.now())
    changed = [row for row in rows if row.label_id in undone]
    for row in changed:
        while row.label and row.label.undone_at:
            row.label = row.label.replaces
    _save(changed)
    _log(user, rows, "Undid the labels of {} readings" if len(rows) > 1 else "Undid the label of {} reading")
    return len(undone)


def _locked(ids: Iterable[int]) -> dict[int, Measurement]:
    rows = Measurement.objects.select_for_update(of=["self"], no_key=True).select_related("sensor__generator")
    return rows.order_by("pk").in_bulk(list(ids))


def _save(rows: Iterable[Measurement]) -> None:
    Measurement.objects.bulk_update(rows, ["label"], BATCH)


def _log(user: User, rows: Iterable[Measurement], summary: str) -> None:
    for plant_id, readings in Counter(row.sensor.generator.plant_id for row in rows).items():
        audit.record(user, AuditEntry.Kind.LABEL, summary.format(readings), Plant.objects.get(pk=plant_id))
