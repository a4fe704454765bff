"""Take back: remove what an import gave, and leave exactly what the others gave."""

from collections.abc import Sequence
from functools import cache

from django.db import transaction

from classifier.readers import Kind
from classifier.readers.kinds import IMPORTED_TABLES
from dashboard.fleet.models import Generator
from dashboard.site.models import Role, Who, allows
from dashboard.uploads.bulk import Pace
from dashboard.uploads.models import LIVE, Answer, Batch, BatchLine, Outcome
from dashboard.uploads.stores import assets, attachments, figures, logs, patterns


def take_back(batch: Batch, lines: Sequence[BatchLine], by: Who, pace: Pace) -> None:
    """Remove what these lines gave, wherever `by` may. Their files stay, so they can be imported again."""
    lines = [line for line in lines if line.outcome in LIVE]
    is_whole = {line.pk: _withdraw(line, by, pace) for line in lines}
    is_admin = cache(lambda plant: allows(by, Role.ADMIN, plant))
    for line in sorted(lines, key=lambda line: (line.kind != Kind.ASSETS, line.pk), reverse=True):
        staying, not_allowed = assets.withdraw(line, is_admin) if line.assets else (0, 0)
        if is_whole[line.pk] and not not_allowed:
            line.outcome, line.code, line.message = Outcome.TAKEN_BACK, "", f"Taken back by {by}."
            line.message += f" Of the assets that it added, {staying:,} are in use, and stay." * bool(staying)
        else:
            line.message = f"Taken back by {by}, apart from what they may not change."
        line.save(update_fields=["outcome", "code", "message", "assets"])
    # What an earlier import added may have had its last use in this one.
    for earlier in BatchLine.objects.filter(assets__isnull=False, outcome=Outcome.TAKEN_BACK).exclude(
        batch=batch
    ):
        assets.withdraw(earlier, is_admin)
        earlier.save(update_fields=["assets"])
    if not batch.lines.filter(outcome__in=LIVE).exists():
        Answer.objects.filter(batch=batch).delete()


@transaction.atomic
def discard(batch: Batch, by: Who) -> None:
    """Import no more of what is held. A table's rows that were clear and are stored stay."""
    tables = batch.held.filter(kind__in=IMPORTED_TABLES)
    begun = tables.filter(pk__in=[line.pk for line in tables if line.assets or _has_rows(line)])
    begun.update(outcome=Outcome.ACCEPTED, code="", message=f"Part of it is stored. {by} left out the rest.")
    batch.held.update(outcome=Outcome.TAKEN_BACK, code="", message=f"Not imported, as {by} chose.")


def _has_rows(line: BatchLine) -> bool:
    given = figures.given_by(line.upload_id, line.records), *logs.given_by(line)
    return any(rows.exists() for rows in given)


def _withdraw(line: BatchLine, by: Who, pace: Pace) -> bool:
    """Return whether nothing of it is left."""
    if _hand_over(line):
        return True
    if line.kind in IMPORTED_TABLES:
        withdraw_rows(line, by, pace)
        return not _has_rows(line)
    pace.step(1)
    if BatchLine.objects.filter(pk=line.pk, outcome=Outcome.ACCEPTED).exists():  # It may just have inherited.
        if line.kind == Kind.ATTACHMENT:
            attachments.given_by(line).visible_to(by, Role.TECHNICIAN).delete()  # type: ignore[attr-defined]
            return not attachments.given_by(line).exists()
        patterns.withdraw(list(patterns.given_by(line).visible_to(by, Role.TECHNICIAN)))  # type: ignore[attr-defined]
        return not patterns.given_by(line).exists()
    return True


@transaction.atomic
def _hand_over(line: BatchLine) -> bool:
    """Leave what a line gave to the next one that sent the same record, and return whether there is one."""
    same = BatchLine.objects.filter(upload=line.upload_id or 0, record=line.record, outcome__in=LIVE)
    lines = list(same.select_for_update().only("outcome").order_by("pk"))
    if not (heir := next((each for each in lines if each != line and each.outcome != Outcome.HELD), None)):
        return False
    if any(each == line and each.outcome == Outcome.ACCEPTED for each in lines):
        same.filter(pk=heir.pk).update(outcome=Outcome.ACCEPTED)
        for rows in logs.given_by(line):
            rows.update(line=heir)
    same.filter(pk=line.pk).update(outcome=Outcome.TAKEN_BACK)
    return True


def withdraw_rows(line: BatchLine, by: Who | None, pace: Pace) -> None:
    """Remove the past measurements, conditions and off-line results that a table gave."""
    measurements, generators = figures.given_by(line.upload_id, line.records), Generator.objects.all()
    if by:
        generators = generators.visible_to(by, Role.TECHNICIAN)
        measurements = measurements.filter(sensor__generator__in=generators)
    ids = list(measurements.values_list("pk", flat=True))
    pace.total += len(ids)
    for part in pace.over(ids):
        figures.withdraw(
            part, lambda row: row["upload_id"] == line.upload_id and row["record"] in line.records
        )
    for rows in logs.given_by(line):
        logs.withdraw(rows.filter(generator__in=generators), pace)
