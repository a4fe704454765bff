"""Find the sensor that a file names in its own words."""

import re
from collections.abc import Sequence
from dataclasses import replace

from classifier.readers import File, ReadError, SensorHint, names
from dashboard.fleet.models import Generator, Sensor

REPEATS = "This repeats measurement"  # It opens the error of a copy that only its reading showed to be one.
NO_TIME = "The file does not say when it was measured. Enter the date and time of the measurement."
UNPLACED = "does not single out"
_NUMBERED = re.compile(r"(?:g|u|gen|generator|unit)?[-_ #]*0*(\d+)", re.IGNORECASE)


def named_sensor(hint: SensorHint, chosen: Sensor) -> Sensor:
    """Return the sensor that a hint names.

    What the hint leaves open is as for `chosen`, and so is the plant: the sender has access there.
    """
    if hint == SensorHint():
        return chosen
    return one_sensor(hint, list(Sensor.objects.with_plant().filter(generator__plant=chosen.plant)), chosen)


def one_sensor(
    hint: SensorHint, sensors: Sequence[Sensor], chosen: Sensor | None = None, role: str | None = None
) -> Sensor:
    """Return the one of `sensors` that the hint names, with `role` and `chosen` for what it leaves open."""
    fitting = _fitting(hint, sensors, chosen)
    if chosen:
        fitting = _preferring(
            _preferring(fitting, "generator_id", chosen.generator_id), "phase", chosen.phase
        )
    if len({(each.generator_id, each.phase) for each in fitting}) == 1:  # A role never picks the phase.
        fitting = _preferring(fitting, "role", role)
    if chosen:
        fitting = _preferring(fitting, "position", chosen.position)
    if len(fitting) == 1:
        return fitting[0]
    raise _unclear(hint, "sensor")


def _preferring(sensors: list[Sensor], trait: str, value: object) -> list[Sensor]:
    return [each for each in sensors if getattr(each, trait) == value] or sensors


def one_generator(hint: SensorHint, sensors: Sequence[Sensor], chosen: Sensor | None = None) -> Generator:
    fitting = {sensor.generator for sensor in _fitting(replace(hint, phase=None), sensors, chosen)}
    if chosen and chosen.generator in fitting:
        return chosen.generator
    if len(fitting) == 1:
        return fitting.pop()
    raise _unclear(hint, "generator")


def path_hint(path: str, sensors: Sequence[Sensor]) -> SensorHint:
    """Return what a file's name says, and then its folders, as in North Falls/Unit 2/phase B/march.csv."""
    plants = {name.casefold() for sensor in sensors for name in (sensor.plant.name, sensor.plant.slug)}
    generators = {sensor.generator.name.casefold() for sensor in sensors}
    hint = SensorHint()
    for part in reversed(File(path, b"").path.parts):
        hint |= SensorHint(
            plant=part if part.casefold() in plants else None,
            generator=part if part.casefold() in generators else None,
            phase=part if part in Sensor.Phase.values else None,
        ) | names.sensor_hint(part)
    return hint


def _fitting(hint: SensorHint, sensors: Sequence[Sensor], chosen: Sensor | None) -> list[Sensor]:
    if chosen and not hint.plant:
        sensors = [each for each in sensors if each.plant == chosen.plant]
    if chosen and not (hint.generator or hint.sensor):  # A phase alone never leads to another generator.
        sensors = [each for each in sensors if each.generator == chosen.generator]
    others = [each for each in sensors if _fits(each, hint)]
    if not hint.generator:
        return others
    exact = [each for each in others if each.generator.name.casefold() == hint.generator.casefold()]
    number = _number(hint.generator)  # Failing that, G2 is Unit 2.
    return exact or [each for each in others if number and _number(each.generator.name) == number]


def _fits(sensor: Sensor, hint: SensorHint) -> bool:
    """Return whether a sensor fits in all but the generator."""
    if hint.phase and hint.phase != sensor.phase:
        return False
    if hint.plant and not _is_among(hint.plant, sensor.plant.name, sensor.plant.slug):
        return False
    position = sensor.position
    return not hint.sensor or _is_among(hint.sensor, str(sensor.pk), position, *position.split(", "))


def _is_among(name: str, *known: str) -> bool:
    return name.casefold() in map(str.casefold, known)


def _number(generator: str) -> str | None:
    return match[1] if (match := _NUMBERED.fullmatch(generator)) else None


def _unclear(hint: SensorHint, noun: str) -> ReadError:
    if not (named := ", ".join(f"{part} {value[:100]}" for part, value in vars(hint).items() if value)):
        return ReadError(f"The file does not say which {noun} it is for. Choose the sensor.")
    return ReadError(
        f"The file is for {named}, which {UNPLACED} a {noun}. Add it if it is new, then choose the sensor."
    )
