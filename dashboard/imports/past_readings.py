"""A table of past readings becomes summary-only measurements."""

from collections import defaultdict
from functools import cache

from classifier.readers import PastReading, ReadError, Record, SensorHint, read_past_readings
from dashboard.imports.order import Imported, Order, counted, in_row
from dashboard.intake.bulk import Turns
from dashboard.intake.filing import one_sensor, path_hint
from dashboard.intake.summaries import CheckedReading, Summary, store_summaries, summary_reading
from dashboard.intake.validation import fit_name
from dashboard.models import BatchLine, Sensor


def record_without_files(line: BatchLine) -> int:
    """Whoever sees a reading can download its record, so a table of several plants must not be that."""
    return 2**31 - 1 - line.record


def import_past_readings(order: Order, record: Record, line: BatchLine) -> Imported:
    rows = read_past_readings(record.files[0], order.table_options)
    by_sensor = _readings(order, record, rows)
    if not by_sensor:
        raise ReadError("No row of the table has a Qm or an NQN. Fill them in.")
    number = line.record if len({sensor.plant for sensor in by_sensor}) == 1 else record_without_files(line)
    shared, turns = {"upload_id": line.upload_id, "record": number, "simulated": order.simulated}, Turns()
    added = sum(store_summaries(sensor, readings, turns, **shared) for sensor, readings in by_sensor.items())
    filled = sum(map(len, by_sensor.values()))
    sentences = [f"{counted(added, 'past reading')} added, for {_named(list(by_sensor))}."]
    if repeated := filled - added:
        sentences.append(f"Here already: {repeated:,}.")
    if empty := len(rows) - filled:
        sentences.append(f"Left out for having no Qm or NQN: {empty:,}.")
    return Imported(added > 0, " ".join(sentences))


def _readings(order: Order, record: Record, rows: list[PastReading]) -> dict[Sensor, list[CheckedReading]]:
    """Every row is checked before any is stored."""
    by_name = SensorHint() if order.sensor else path_hint(record.name, order.sensors)
    described = record.manifest[0].sensor_hint | by_name if record.manifest else by_name

    @cache
    def sensor_of(hint: SensorHint) -> Sensor:
        return one_sensor(hint | described, order.sensors, order.sensor)

    by_sensor = defaultdict(list)
    for row in rows:
        summary = _summary(row)
        if summary.is_empty:
            continue
        with in_row(row.row):
            sensor, name = sensor_of(row.sensor_hint), fit_name(f"{record.name}, row {row.row}")
            by_sensor[sensor].append(summary_reading(sensor, summary, row.measured_at, row.conditions, name))
    return by_sensor


def _summary(row: PastReading) -> Summary:
    figures = row.qm_positive, row.qm_negative, row.nqn_positive, row.nqn_negative
    return Summary(row.unit, *figures, full_scale=row.full_scale, qm_method=row.qm_method)


def _named(sensors: list[Sensor]) -> str:
    return f"{sensors[0].generator} · {sensors[0]}" if len(sensors) == 1 else counted(len(sensors), "sensor")
