"""A table of past readings becomes summary-only measurements."""

from collections import defaultdict
from functools import cache

from classifier.readers import PastReading, ReadError, Record, SensorHint, read_past_readings
from dashboard.filing import one_sensor, path_hint
from dashboard.imports.order import Imported, Order, counted, in_row
from dashboard.ingest import fit_name
from dashboard.models import BatchLine, Measurement, Sensor
from dashboard.summaries import Summary, store_summaries, summary_reading


def record_without_files(line: BatchLine) -> int:
    """Whoever sees a reading can download its record, so a table of several plants must not be that."""
    return 2**31 - 1 - line.record


def import_past_readings(order: Order, record: Record, line: BatchLine) -> Imported:
    rows = read_past_readings(record.files[0], order.table_options)
    filled = [row for row in rows if any(figure is not None for figure in _summary(row).figures)]
    if not filled:
        raise ReadError("No row of the table has a Qm or an NQN. Fill them in.")
    by_sensor = _readings(order, record, filled)
    number = line.record if len({sensor.plant for sensor in by_sensor}) == 1 else record_without_files(line)
    added = 0
    for sensor, readings in by_sensor.items():
        for reading in readings:
            reading.upload_id, reading.record = line.upload_id, number
        added += sum(not receipt.repeated for receipt in store_summaries(sensor, readings))
    sentences = [f"{counted(added, 'past reading')} added, for {_named(list(by_sensor))}."]
    if repeated := len(filled) - added:
        sentences.append(f"Here already: {repeated:,}.")
    if empty := len(rows) - len(filled):
        sentences.append(f"Left out for having no Qm or NQN: {empty:,}.")
    return Imported(added > 0, " ".join(sentences))


def _readings(order: Order, record: Record, rows: list[PastReading]) -> dict[Sensor, list[Measurement]]:
    """Every row is checked before any is stored."""
    by_name = SensorHint() if order.sensor else path_hint(record.name, order.sensors)
    described = record.manifest[0].sensor_hint | by_name if record.manifest else by_name

    @cache
    def sensor_of(hint: SensorHint) -> Sensor:
        return one_sensor(hint | described, order.sensors, order.sensor)

    by_sensor = defaultdict(list)
    for row in rows:
        with in_row(row.row):
            sensor = sensor_of(row.sensor_hint)
            reading = summary_reading(sensor, _summary(row), row.measured_at, row.conditions)
        reading.name, reading.simulated = fit_name(f"{record.name}, row {row.row}"), order.simulated
        by_sensor[sensor].append(reading)
    return by_sensor


def _summary(row: PastReading) -> Summary:
    figures = row.qm_positive, row.qm_negative, row.nqn_positive, row.nqn_negative
    return Summary(row.unit, *figures, full_scale=row.full_scale, qm_method=row.qm_method)


def _named(sensors: list[Sensor]) -> str:
    return f"{sensors[0].generator} · {sensors[0]}" if len(sensors) == 1 else counted(len(sensors), "sensor")
