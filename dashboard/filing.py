"""Find the sensor that a file names in its own words."""

from classifier.readers import ReadError, SensorHint
from dashboard.models import Sensor


def named_sensor(hint: SensorHint, chosen: Sensor) -> Sensor:
    """What the hint leaves open is as for `chosen`, and so is the plant: the sender has access there."""
    if hint == SensorHint():
        return chosen
    at_plant = Sensor.objects.with_plant().filter(generator__plant=chosen.plant)
    fitting = [sensor for sensor in at_plant if _fits(sensor, hint)]
    for trait in ("generator_id", "phase", "position"):
        fitting = [each for each in fitting if getattr(each, trait) == getattr(chosen, trait)] or fitting
    # A phase alone never sends a record to another generator.
    if len(fitting) == 1 and (hint.generator or hint.sensor or fitting[0].generator == chosen.generator):
        return fitting[0]
    named = ", ".join(f"{part} {value}" for part, value in vars(hint).items() if value)
    raise ReadError(
        f"The file is for {named}, which does not single out a sensor at {chosen.plant}. "
        "Add the sensor if it is new, then choose it for this measurement."
    )


def _fits(sensor: Sensor, hint: SensorHint) -> bool:
    names = {
        "plant": (sensor.plant.name, sensor.plant.slug),
        "generator": (sensor.generator.name,),
        "phase": (sensor.phase,),
        "sensor": (str(sensor.pk), sensor.position),
    }
    return all(
        value.casefold() in map(str.casefold, names[part]) for part, value in vars(hint).items() if value
    )
