"""The analysis job: claim the row, read its files, run the pipeline, and store it all in one transaction."""

import logging
import traceback
from contextlib import suppress

from django.db import InterfaceError, OperationalError, transaction

from classifier.pattern import Pattern
from classifier.pipeline import Settings, analyse
from classifier.readers import ReadError
from classifier.result import Result
from classifier.text import printable
from dashboard.active_model import active_model
from dashboard.models import Measurement, Priority, Sensor, Status, StoredPattern
from tasks import leases, reading, results

BUG = "StatorWatch failed on this measurement, through no fault of yours. The file is kept. Tell your admin."

logger = logging.getLogger(__name__)


def run(measurement_id: int) -> None:
    """Safe to call twice, or at once: only the holder of the claim stores anything."""
    with suppress(leases.ClaimLostError), leases.holding(measurement_id) as job:
        if job is None:
            return
        try:
            _analyse_stored(job, job.pattern.load()) if job.pattern else _read_and_analyse(job)
        except ReadError as error:
            leases.finish(job, Status.REJECTED, error=printable(str(error)))
        except (leases.ClaimLostError, OperationalError, InterfaceError):
            raise  # A database that is down or full is not this job's fault: it goes back in the queue.
        except Exception:
            leases.finish(job, Status.FAILED, error=BUG, traceback=traceback.format_exc())
            logger.exception("Measurement %s failed.", measurement_id)


def run_due() -> None:
    """Work the queue off in this process, fresh uploads first."""
    while ids := leases.offer(Priority.FRESH, 1) or leases.offer(Priority.BULK, 1):
        run(ids[0])


def _read_and_analyse(job: Measurement) -> None:
    own, *others = reading.read_recordings(job)
    channels = [reading.further_channel(job, recording) for recording in others]
    columns = reading.describe(job, own)
    job.sensor = columns["sensor"]
    result = _result(job.sensor, own.pattern)
    data = own.pattern.to_bytes()
    with transaction.atomic():
        columns["pattern"] = StoredPattern.objects.create(data=data)
        leases.finish(job, Status.DONE, **columns, **results.store(job, result))
        for channel in channels:
            if channel.pattern:
                channel.pattern.save()
            channel.save()


def _analyse_stored(job: Measurement, pattern: Pattern) -> None:
    result = _result(job.sensor, pattern)
    with transaction.atomic():
        leases.finish(job, Status.DONE, **results.store(job, result))


def _result(sensor: Sensor, pattern: Pattern) -> Result:
    span = sensor.nqn_spans.get(pattern.unit)
    result = analyse(
        pattern, active_model(), Settings(phase_offset_deg=sensor.phase_offset_deg, nqn_span=span)
    )
    if (
        span is None
        and result.nqn_span
        and _fix_span(sensor, pattern.unit, result.nqn_span) != result.nqn_span
    ):
        return _result(sensor, pattern)  # Another worker fixed the span first.
    return result


@transaction.atomic
def _fix_span(sensor: Sensor, unit: str, span: float) -> float:
    row = Sensor.objects.filter(pk=sensor.pk)
    sensor.nqn_spans = {unit: span} | row.select_for_update(no_key=True).get().nqn_spans
    row.update(nqn_spans=sensor.nqn_spans)
    return sensor.nqn_spans[unit]
