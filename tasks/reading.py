"""The first half of a new job: from the stored files to a pattern."""

from dataclasses import asdict
from datetime import datetime
from typing import Any

from django.core.exceptions import ValidationError

from classifier.readers import Conditions, ReadError, ReadOptions, Recording, read
from dashboard import jobs
from dashboard.ingest import checked_conditions, checked_time, fit_name
from dashboard.models import CONDITIONS, Measurement, Priority, Status, StoredPattern

NO_TIME = "The file does not say when it was measured. Enter the date and time of the measurement."


def read_recordings(job: Measurement) -> list[Recording]:
    """The job's own recording first, then any other channels that have no measurement yet."""
    options = ReadOptions.from_dict({"line_hz": job.sensor.plant.line_hz} | job.read_options)
    recordings = read([original.load() for original in job.originals()], options)
    if not job.channel:
        return recordings
    own = [recording for recording in recordings if fit_name(recording.channel or "") == job.channel]
    if not own and len(recordings) > 1:
        raise ReadError(f"Read this way, the file has no channel {job.channel}. Check the options.")
    return own[:1] or recordings


def describe(job: Measurement, recording: Recording) -> dict[str, Any]:
    """The columns that a recording fills. What a person entered outranks what the file says."""
    entered = {name: value for name in CONDITIONS if (value := getattr(job, name)) is not None}
    try:
        conditions = checked_conditions(Conditions(**asdict(recording.conditions) | entered))
        measured_at = job.measured_at or _time(job, recording)
    except ValidationError as error:
        raise ReadError(error.messages[0]) from error
    return {
        name: value for name, value in conditions.items() if value is not None and name not in entered
    } | {
        "measured_at": measured_at,
        "name": fit_name(recording.name) or job.name,
        "channel": fit_name(recording.channel or ""),
        "notes": list(recording.notes),
        "duration_s": recording.pattern.duration_s,
    }


def add_channel(job: Measurement, recording: Recording) -> None:
    """Give a further channel or sheet a measurement, and a job, of its own."""
    inherited = ("sensor", "upload", "record", "digest", "read_options", "simulated", *CONDITIONS)
    columns = {name: getattr(job, name) for name in inherited} | jobs.queued(Priority(job.priority))
    columns |= {"name": fit_name(recording.name), "channel": fit_name(recording.channel or "")}
    try:
        columns |= describe(job, recording)
        columns["pattern"] = StoredPattern.objects.create(data=recording.pattern.to_bytes())
    except ReadError as error:
        columns |= {"status": Status.REJECTED, "error": str(error), "due_at": None}
    Measurement.objects.create(**columns)


def _time(job: Measurement, recording: Recording) -> datetime:
    if recording.measured_at:
        return checked_time(recording.measured_at, job.sensor.plant)
    if job.upload and job.upload.measured_at:
        return job.upload.measured_at
    raise ReadError(NO_TIME)
