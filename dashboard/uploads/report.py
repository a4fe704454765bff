"""Build the closing table of a batch: what was accepted, repeated and rejected, and why."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from classifier.readers import Kind
from dashboard.jobs.models import Job
from dashboard.jobs.models import Kind as JobKind
from dashboard.measurements.models import Measurement, Status
from dashboard.site.models import Who
from dashboard.uploads.models import Batch, BatchLine, Outcome
from dashboard.uploads.sensor_matching import REPEATS

WAITING = "waiting"
STATES = (Outcome.REJECTED.value, Outcome.REPEATED.value, WAITING, Outcome.ACCEPTED.value)


@dataclass(frozen=True)
class Row:
    line: BatchLine
    name: str
    state: str
    message: str = ""
    measurement_id: int | None = None
    one_of_several: bool = False  # A channel of its record.
    job: Job | None = None  # That is importing it.

    @property
    def can_be_settled(self) -> bool:
        takes_options = self.line.kind not in (Kind.ARCHIVE, Kind.MANIFEST, Kind.LABELS)
        return self.state == Outcome.REJECTED and takes_options and not self.one_of_several

    @property
    def can_be_undone(self) -> bool:
        return self.state == Outcome.ACCEPTED and self.line.kind in (Kind.PAST_MEASUREMENTS, Kind.CONDITIONS)


def rows_of(batch: Batch, who: Who) -> list[Row]:
    """List the rows, those that need a person first. Each channel of a record has a row."""
    measured = batch.lines.filter(kind=Kind.MEASUREMENT)
    visible = Measurement.objects.visible_to(who).filter(upload__in=measured.values("upload"))
    channels: dict[tuple[int | None, int], list[Measurement]] = defaultdict(list)
    for each in visible.order_by("pk").only("upload", "record", "name", "status", "error"):
        channels[each.upload_id, each.record].append(each)
    # Before the lines, so that an import which ends meanwhile is not shown as one that did not finish.
    importing = Job.objects.unfinished().filter(kind=JobKind.TABLE_IMPORT, user=batch.user_id)
    jobs = {job.key: job for job in importing}
    lines = batch.lines.defer("manifest").order_by("pk")
    rows = [row for line in lines for row in _rows(line, channels[line.upload_id, line.record])]
    for at, row in enumerate(rows):
        if job := jobs.get(row.line.pk):
            rows[at] = Row(row.line, row.name, WAITING, job.step or "Waiting for a worker.", job=job)
    return sorted(rows, key=lambda row: STATES.index(row.state))


def _rows(line: BatchLine, channels: list[Measurement]) -> Iterator[Row]:
    if line.kind != Kind.MEASUREMENT or line.outcome == Outcome.REJECTED:
        yield Row(line, line.name, line.outcome, line.message)
        return
    if not channels:
        yield Row(line, line.name, line.outcome, "It has since been removed.")
    for each in channels:
        name = each.name if line.outcome == Outcome.ACCEPTED else line.name
        yield Row(line, name, *_standing(line, each), each.pk, len(channels) > 1)


def _standing(line: BatchLine, measurement: Measurement) -> tuple[str, str]:
    if error := measurement.error:
        return Outcome.REPEATED if error.startswith(REPEATS) else Outcome.REJECTED, error
    if line.outcome == Outcome.REPEATED:
        return Outcome.REPEATED, f"Not added again: it is here already, as {measurement.name}."
    return Outcome.ACCEPTED if measurement.status == Status.DONE else WAITING, ""
