"""Import a table of past measurements, which have figures and no pattern."""

from collections import Counter, defaultdict
from functools import cache

from django.db import transaction

from classifier.readers import PastMeasurement, ReadError, Record, SensorHint, read_past_measurements, visits
from dashboard.fleet.models import Sensor, note_asset
from dashboard.site.models import Role, Who, allows
from dashboard.uploads.bulk import PacedChunks
from dashboard.uploads.models import BatchLine
from dashboard.uploads.order import Imported, Order, counted, in_row, left_to_infer
from dashboard.uploads.sensor_matching import one_sensor, path_hint
from dashboard.uploads.summaries import CheckedMeasurement, Summary, store_summaries, summary_measurement
from dashboard.uploads.validation import fit_name

Filed = tuple[PastMeasurement, Sensor, CheckedMeasurement]
_TOLD = {
    "repeated": "Here already: {:,}.",
    "completed": "Of those, given the operating point, range or visit that they lacked: {:,}.",
    "empty": "Left out for having no Qm or NQN: {:,}.",
    "roles": "Sensors whose role was set: {:,}.",
    "roles_kept": "Sensors that keep another role than the table's, which only an admin can change: {:,}.",
}


def record_without_files(line: BatchLine) -> int:
    """Return a record number that has no files.

    Whoever sees a measurement can download its record, so a table of several plants must not be that.
    """
    return 2**31 - 1 - line.record


def import_past_measurements(order: Order, record: Record, line: BatchLine) -> Imported:
    rows = read_past_measurements(record.files[0], order.table_options)
    filed = _filed(order, record, rows)
    if not filed:
        raise ReadError("No row of the table has a Qm or an NQN. Fill them in.")
    by_sensor, roles = _by_sensor(filed), _roles(filed)
    number = line.record if len({sensor.plant for sensor in by_sensor}) == 1 else record_without_files(line)
    shared, chunks = (
        {"upload_id": line.upload_id, "record": number, "simulated": order.simulated},
        PacedChunks(order.progress),
    )
    tally = _set_roles(roles, order.by)
    for sensor, measurements in by_sensor.items():
        tally += store_summaries(sensor, measurements, chunks, **shared)
    changed = any(tally[what] for what in ("added", "completed", "roles"))
    tally.update(repeated=len(filed) - tally["added"], empty=len(rows) - len(filed))
    sentences = [f"{counted(tally['added'], 'past measurement')} added, for {_named(list(by_sensor))}."]
    sentences += [sentence.format(tally[what]) for what, sentence in _TOLD.items() if tally[what]]
    return Imported(changed, " ".join(sentences + left_to_infer(rows)))


def _filed(order: Order, record: Record, rows: list[PastMeasurement]) -> list[Filed]:
    """Find each row's sensor. Every row is checked before any is stored."""
    by_name = SensorHint() if order.sensor else path_hint(record.name, order.sensors)
    described = record.manifest[0].sensor_hint | by_name if record.manifest else by_name

    @cache
    def sensor_of(hint: SensorHint, role: str | None) -> Sensor:
        return one_sensor(hint | described, order.sensors, order.sensor, role)

    filed = []
    for row in rows:
        summary = _summary(row)
        if summary.is_empty:
            continue
        with in_row(row.row):
            sensor, name = sensor_of(row.sensor_hint, row.role), fit_name(f"{record.name}, row {row.row}")
            filed.append(
                (row, sensor, summary_measurement(sensor, summary, row.measured_at, row.conditions, name))
            )
    return filed


def _by_sensor(filed: list[Filed]) -> dict[Sensor, list[CheckedMeasurement]]:
    """Group the rows by sensor, each with the day of its visit."""
    mentions = [
        (sensor.generator_id, row.visit, measurement.measured_at.astimezone(sensor.plant.zone).date())
        for row, sensor, measurement in filed
    ]
    by_sensor = defaultdict(list)
    for (_, sensor, measurement), day in zip(filed, visits.visit_days(mentions), strict=True):
        by_sensor[sensor].append(measurement._replace(visit_date=day))
    return by_sensor


def _roles(filed: list[Filed]) -> dict[Sensor, str]:
    """Check the stated roles.

    The bus's discharges must not enter the winding's history for lack of a sensor of their own.
    """
    roles: dict[Sensor, str] = {}
    for row, sensor, _ in filed:
        known = roles.get(sensor) or ("" if row.sensor_hint.sensor else sensor.stated_role)
        if row.role and known and row.role != known:
            with in_row(row.row):
                raise ReadError(
                    f"It is for a {row.role} sensor, but {_named([sensor])} is a {known} sensor. "
                    "Correct the role, or add the missing sensor."
                )
        if row.role:
            roles[sensor] = row.role
    return roles


def _set_roles(roles: dict[Sensor, str], by: Who) -> Counter[str]:
    """Store the roles.

    A role can take a sensor out of the winding's grade, so it takes an admin, as on the sensor's form.
    """
    may_set, tally = cache(lambda plant: allows(by, Role.ADMIN, plant)), Counter[str]()
    for sensor, role in roles.items():
        if role != sensor.stated_role and may_set(sensor.plant):
            sensor.stated_role = role
            with transaction.atomic():
                sensor.save(update_fields=["stated_role"])
                note_asset(sensor)
            tally["roles"] += 1
        tally["roles_kept"] += role != sensor.role
    return tally


def _summary(row: PastMeasurement) -> Summary:
    figures = row.qm_positive, row.qm_negative, row.nqn_positive, row.nqn_negative
    return Summary(row.unit, *figures, row.full_scale, row.qm_method, row.operating_point)


def _named(sensors: list[Sensor]) -> str:
    return f"{sensors[0].generator} · {sensors[0]}" if len(sensors) == 1 else counted(len(sensors), "sensor")
