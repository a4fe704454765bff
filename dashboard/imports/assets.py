"""A spreadsheet of plants, generators and sensors adds what is new, and updates what it states."""

from collections import Counter
from typing import Any, TypeVar

from django.db import transaction
from django.db.models import Q, TextChoices

from classifier.readers import Asset, ReadError, Record, read_assets
from classifier.readers.errors import quoted
from classifier.text import printable
from dashboard import corrections
from dashboard.forms.assets import free_slug
from dashboard.imports.order import Imported, Order, counted, in_row
from dashboard.models import BatchLine, Generator, Plant, Role, Sensor, Who, allows, allows_everywhere

M = TypeVar("M", Plant, Generator, Sensor)
Changes = dict[Plant | Generator | Sensor, str]  # "added" or "updated".


def import_assets(order: Order, record: Record, line: BatchLine) -> Imported:
    rows = read_assets(record.files[0], order.table_options)
    positions = {(*_phase_of(row), _position(row)) for row in rows}
    on_phase = Counter(place[:-1] for place in positions)
    changes: Changes = {}
    with transaction.atomic():
        for row in rows:
            with in_row(row.row):
                generator = _generator(row, _plant(row, order.by, changes), changes)
                if row.phase or _position(row):
                    _sensor(row, generator, changes, only_one=on_phase[_phase_of(row)] == 1)
    order.forget_sensors()
    return Imported(bool(changes), _told(changes))


def _plant(row: Asset, by: Who, changes: Changes) -> Plant:
    name = printable(row.plant)
    plant = Plant.objects.filter(Q(name__iexact=name) | Q(slug__iexact=name)).first()
    if not (allows(by, Role.ADMIN, plant) if plant else allows_everywhere(by, Role.ADMIN)):
        raise ReadError(f"Only an admin can add or change the assets of {quoted(name)}. Ask yours.")
    plant = plant or Plant(name=name, slug=free_slug(name))
    return _save(plant, changes, time_zone=row.time_zone, line_hz=row.line_hz)


def _generator(row: Asset, plant: Plant, changes: Changes) -> Generator:
    name = printable(row.generator)
    generator = plant.generators.filter(name__iexact=name).first() or Generator(plant=plant, name=name)
    stated = {"rating_mva": row.rating_mva, "voltage_kv": row.voltage_kv}
    insulation = row.insulation and printable(row.insulation)
    cooling = _choice(Generator.Cooling, row.cooling)
    return _save(generator, changes, cooling=cooling, insulation=insulation, **stated)


def _sensor(row: Asset, generator: Generator, changes: Changes, only_one: bool) -> None:
    if not row.phase:
        raise ReadError("The sensor has no phase. Write A, B or C.")
    position, present = _position(row), list(generator.sensors.filter(phase=row.phase))
    same = [each for each in present if each.position.casefold() == position.casefold()]
    # A phase's only sensor is the same one, whether or not both sides have named it.
    if not same and only_one and len(present) == 1 and not (position and present[0].position):
        same = present
    sensor = same[0] if same else Sensor(generator=generator, phase=row.phase)
    stated = {"kind": _choice(Sensor.Kind, row.sensor_kind), "interval_days": row.interval_days}
    if sensor.pk and row.phase_offset_deg not in (None, sensor.phase_offset_deg):
        corrections.set_phase_offset(sensor, row.phase_offset_deg or 0)
        changes.setdefault(sensor, "updated")
        sensor.clean_fields()
    _save(sensor, changes, position=position or None, phase_offset_deg=row.phase_offset_deg, **stated)


def _save(row: M, changes: Changes, **stated: Any) -> M:
    """An empty cell leaves the stored value alone."""
    new = {name: value for name, value in stated.items() if value not in (None, getattr(row, name))}
    if new or row.pk is None:
        for name, value in new.items():
            setattr(row, name, value)
        row.full_clean()
        change = "updated" if row.pk else "added"
        row.save(update_fields=list(new) if row.pk else None)
        changes.setdefault(row, change)
    return row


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
