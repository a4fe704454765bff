"""Import a table of plants, generators and sensors: add what is new, and update what it states."""

from collections import Counter, defaultdict
from typing import Any, TypeVar

from django.db import transaction
from django.db.models import TextChoices

from classifier.readers import Asset, ReadError, Record, read_assets
from classifier.readers.errors import quoted
from classifier.text import printable
from dashboard.fleet.forms import free_slug
from dashboard.fleet.models import Generator, Plant, Sensor, note_asset
from dashboard.measurements.phase_reference import set_phase_offset
from dashboard.site.models import Role, Who, allows, allows_everywhere
from dashboard.uploads.models import BatchLine
from dashboard.uploads.order import Imported, Order, counted, in_row, left_to_infer

M = TypeVar("M", Plant, Generator, Sensor)
Changes = dict[Plant | Generator | Sensor, str]  # "added" or "updated".
_PARENTS = ("plant", "generator")  # They were just read or saved, and to check one costs a query.


def import_assets(order: Order, record: Record, line: BatchLine) -> Imported:
    """Import all of the table or none, so in one transaction. The limit on its rows keeps that short."""
    rows = read_assets(record.files[0], order.table_options)
    positions = {(*_phase_of(row), _position(row)) for row in rows}
    on_phase = Counter(place[:-1] for place in positions)
    with transaction.atomic():
        fleet = _Fleet(order.by)
        for row in rows:
            with in_row(row.row):
                generator = fleet.generator(row)
                if row.phase or _position(row):
                    fleet.sensor(row, generator, only_one=on_phase[_phase_of(row)] == 1)
    order.forget_sensors()
    return Imported(bool(fleet.changes), " ".join([_told(fleet.changes), *left_to_infer(rows)]))


class _Fleet:
    """The assets as they stand while the rows are applied. Each plant's are read once."""

    def __init__(self, by: Who) -> None:
        self.by = by
        self.changes: Changes = {}
        plants = Plant.objects.all()
        self.plants = {name.casefold(): plant for plant in plants for name in (plant.slug, plant.name)}
        self.generators: dict[Plant, dict[str, Generator]] = {}  # By name, in lower case.
        self.sensors: dict[tuple[int, str], list[Sensor]] = defaultdict(list)  # By generator and phase.

    def generator(self, row: Asset) -> Generator:
        plant, name = self._plant(row), printable(row.generator)
        present = self.generators[plant]
        generator = present.get(name.casefold()) or Generator(plant=plant, name=name)
        present[name.casefold()] = self._save(
            generator,
            rating_mva=row.rating_mva,
            voltage_kv=row.voltage_kv,
            cooling=_choice(Generator.Cooling, row.cooling),
            insulation=row.insulation and printable(row.insulation),
        )
        return generator

    def sensor(self, row: Asset, generator: Generator, only_one: bool) -> None:
        if not row.phase:
            raise ReadError("The sensor has no phase. Write A, B or C.")
        position, present = _position(row), self.sensors[generator.pk, row.phase]
        if (sensor := _same_sensor(present, position, only_one)) is None:
            present.append(sensor := Sensor(generator=generator, phase=row.phase))
        elif row.phase_offset_deg is not None and row.phase_offset_deg != sensor.phase_offset_deg:
            set_phase_offset(sensor, row.phase_offset_deg)
            self.changes.setdefault(sensor, "updated")
            sensor.clean_fields(_PARENTS)
        self._save(
            sensor,
            position=position or None,
            kind=_choice(Sensor.Kind, row.sensor_kind),
            stated_role=row.role,
            interval_days=row.interval_days,
            phase_offset_deg=row.phase_offset_deg,
        )

    def _plant(self, row: Asset) -> Plant:
        name = printable(row.plant)
        plant = self.plants.get(name.casefold())
        stated = {"time_zone": row.time_zone, "line_hz": row.line_hz}
        if plant and plant in self.generators:
            return self._save(plant, **stated)
        if not (allows(self.by, Role.ADMIN, plant) if plant else allows_everywhere(self.by, Role.ADMIN)):
            raise ReadError(f"Only an admin can add or change the assets of {quoted(name)}. Ask yours.")
        plant = self._save(plant or Plant(name=name, slug=free_slug(name)), **stated)
        self.plants[name.casefold()] = self.plants[plant.slug] = plant
        self.generators[plant] = {each.name.casefold(): each for each in plant.generators.all()}
        for sensor in Sensor.objects.filter(generator__plant=plant):
            self.sensors[sensor.generator_id, sensor.phase].append(sensor)
        return plant

    def _save(self, asset: M, **stated: Any) -> M:
        """Store an asset. An empty cell leaves the stored value alone."""
        new = {name: value for name, value in stated.items() if value not in (None, getattr(asset, name))}
        if new or asset.pk is None:
            for name, value in new.items():
                setattr(asset, name, value)
            asset.clean_fields(_PARENTS)
            change = "updated" if asset.pk else "added"
            asset.save(update_fields=list(new) if asset.pk else None)
            note_asset(asset)
            self.changes.setdefault(asset, change)
        return asset


def _same_sensor(on_phase: list[Sensor], position: str, only_one: bool) -> Sensor | None:
    for sensor in on_phase:
        if sensor.position.casefold() == position.casefold():
            return sensor
    # A phase's only sensor is the same one, whether or not both sides have named it.
    if only_one and len(on_phase) == 1 and not (position and on_phase[0].position):
        return on_phase[0]
    return None


def _phase_of(row: Asset) -> tuple[str, str, str | None]:
    return row.plant.casefold(), row.generator.casefold(), row.phase


def _position(row: Asset) -> str:
    return printable(", ".join(filter(None, (row.sensor, row.position))))


def _choice(choices: type[TextChoices], text: str | None) -> str | None:
    if not text:
        return None
    spelt = text.casefold().removesuffix("cooled").strip(" -")
    for value, label in choices.choices:
        if spelt in (value, value.replace("_", " "), str(label).casefold()):
            return value
    raise ReadError(
        f"{quoted(text)} is not one of {', '.join(choices.values)}. Write one, or leave it empty."
    )


def _told(changes: Changes) -> str:
    sentences = []
    for change in ("added", "updated"):
        if tally := Counter(type(row).__name__.lower() for row, its in changes.items() if its == change):
            listed = ", ".join(counted(number, noun) for noun, number in tally.items())
            sentences.append(f"{change.capitalize()}: {listed}.")
    new_plants = [row for row, its in changes.items() if isinstance(row, Plant) and its == "added"]
    if in_utc := [plant.name for plant in new_plants if plant.time_zone == "UTC"]:
        sentences.append(f"Times at {', '.join(in_utc)} are taken as UTC until you set the time zone.")
    return " ".join(sentences) or "All of these plants, generators and sensors are here already."
