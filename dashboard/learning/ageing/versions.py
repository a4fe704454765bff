"""Stored ageing networks, and which of them may speak about a generator."""

from dataclasses import dataclass
from functools import lru_cache

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet
from pydantic import TypeAdapter

from classifier.ageing.examples import Origin
from classifier.ageing.model import ABOUT, NETWORK, AgeingModel, shipped_model
from classifier.ageing.report import Report
from dashboard.fleet.models import Plant
from dashboard.learning.models import AgeingVersion

_REPORT = TypeAdapter(Report)


@dataclass(frozen=True)
class Network:
    name: str
    model: AgeingModel

    @property
    def simulated(self) -> bool:
        return self.model.origin == Origin.SIMULATION


def listed() -> QuerySet[AgeingVersion]:
    return AgeingVersion.objects.defer("about", "network", "report").order_by("-pk")


def store(model: AgeingModel, report: Report, user: User | None) -> AgeingVersion:
    files = model.to_files()
    return AgeingVersion.objects.create(
        topology=model.topology,
        simulated=model.origin == Origin.SIMULATION,
        accuracy=str(report.accuracy),
        about=files[ABOUT],
        network=files[NETWORK],
        report=_REPORT.dump_json(report),
        user=user,
    )


def report_of(version: AgeingVersion) -> Report:
    return _REPORT.validate_json(bytes(version.report))


@transaction.atomic
def activate(version: AgeingVersion) -> None:
    list(listed().select_for_update())  # Two admins at once take turns.
    AgeingVersion.objects.filter(active=True).update(active=False)
    AgeingVersion.objects.filter(pk=version.pk).update(active=True)


def network_for(plant: Plant) -> Network | None:
    """One that learnt from simulation serves only the demo's plants."""
    version = listed().filter(active=True).first()
    if version and (plant.simulated or not version.simulated):
        return Network(str(version), _load(version))
    return (
        Network("The shipped network, which knows only voids,", shipped_model()) if plant.simulated else None
    )


@lru_cache(maxsize=1)
def _load(version: AgeingVersion) -> AgeingModel:
    return AgeingModel.from_files({ABOUT: bytes(version.about), NETWORK: bytes(version.network)})
