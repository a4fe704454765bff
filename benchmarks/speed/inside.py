"""What the benchmarks do inside an installation, through `Installation.call`."""

import time
from dataclasses import replace

from django.contrib.auth.models import User
from django.db import connection
from django.db.models import Sum
from django.db.models.functions import Length

from benchmarks.speed.installation import wait_for
from classifier.model import starter_model
from dashboard.models import Measurement, OriginalFile, Plant, Process, Sensor, Status, Token, TrainingJob
from dashboard.training import training_jobs, versions
from dashboard.training.active_model import active_model
from tasks import supervisor

POLL_S = 0.1


def add_fleet(generators: int) -> tuple[str, list[int]]:
    """A token, and the sensors' ids."""
    plant = Plant.objects.create(name="Simulated", slug="simulated", simulated=True)
    units = [plant.generators.create(name=f"G{number}") for number in range(generators)]
    sensors = [Sensor.objects.create(generator=unit, phase=phase) for unit in units for phase in "ABC"]
    return Token.issue("instruments", [plant]), [sensor.pk for sensor in sensors]


def await_workers() -> None:
    wait_for(lambda: Process.objects.count() >= supervisor.default_count() + 1)


def await_analysed(count: int) -> float:
    """The time at which that many measurements had their result."""
    while Measurement.objects.filter(due_at__isnull=False).exists():
        time.sleep(POLL_S)
    finished = time.time()
    if (done := Measurement.objects.filter(status=Status.DONE, has_result=True).count()) != count:
        raise RuntimeError(f"{done} of {count} measurements were analysed.")
    return finished


def reanalyse() -> float:
    """Promote a copy of the starter model, and go through the history as an admin would. In seconds."""
    admin = User.objects.get()
    version = versions.add(replace(starter_model(), name="copy"), admin)
    versions.promote(version, admin, in_place_of=active_model().name)
    start = time.perf_counter()
    training_jobs.start(TrainingJob.Kind.REANALYSIS, admin)
    while training_jobs.unfinished().exists():
        time.sleep(POLL_S)
    took_s = time.perf_counter() - start
    if left := Measurement.objects.exclude(model=version.name).count():
        raise RuntimeError(f"{left} measurements were not analysed again.")
    return took_s


def bytes_beyond_originals() -> int:
    """The whole database as it lies on disk, with indexes and slack, less the original files."""
    size = {
        "sqlite": "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size",
        "postgresql": "SELECT pg_database_size(current_database())",
    }
    with connection.cursor() as cursor:
        cursor.execute(size[connection.vendor])
        [total] = cursor.fetchone()
    return total - OriginalFile.objects.aggregate(all=Sum(Length("compressed"), default=0))["all"]
