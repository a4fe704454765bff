"""Store measurements that have Qm and NQN but no pattern, and keep track of who gave each.

Two rows are one measurement if they share sensor, time and unit, and nothing in them disagrees. A measurement
that several records gave has a `Contribution` from each, so that one can be withdrawn exactly.
"""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from classifier.readers.parsing.vocabulary import FIGURES
from classifier.result import QmState
from dashboard.fleet.models import Sensor
from dashboard.jobs.queueing import note_change
from dashboard.measurements.models import CONDITIONS, Measurement, Status
from dashboard.measurements.models.measurements import REPORTED, SUMMARY_ONLY
from dashboard.uploads import bulk, historian
from dashboard.uploads.models import Contribution, mirrored
from dashboard.uploads.repeats import lock

# A row has `_PLACE`, and any of `_GIVER`, `_ABOUT` and `_VALUES`. None is unknown.
Row = dict[str, Any]
_PLACE = ("sensor_id", "measured_at", "read_in_zone", "unit")
_GIVER = ("upload_id", "record")
_ABOUT = ("name", "simulated")
_TELLING = (*FIGURES, "operating_point", "full_scale")  # They tell apart the measurements of one time.
_VALUES = (*_TELLING, *CONDITIONS, "visit_date", "qm_method", "comment")
_UNSAID = {"name": "", "simulated": False, "record": 0, "delivery": "", "operating_point": "", "comment": ""}
_FEW_TIMES = 300  # Up to so many are looked up one by one, since a monitor's history may lie between them.
_VALUE, _CLIPPED, _NOT_MEASURED = QmState.VALUE.value, QmState.CLIPPED.value, QmState.NOT_MEASURED.value


@dataclass
class _Held:
    """A measurement, stored or about to be, and what each record gave to it."""

    row: Row
    givers: list[Row]
    saved_givers: int = 0
    is_completed: bool = False


@transaction.atomic(savepoint=False)
def give(sensor: Sensor, rows: Sequence[Row]) -> Counter[str]:
    """Store one sensor's rows, and count those "added", "repeated" and "completed"."""
    lock(sensor.pk)
    new, held, tally = _merged(sensor.pk, rows)
    shared = [each for each in held if len(each.givers) > 1]
    _insert(sensor, new + [each.row for each in held if "id" not in each.row and len(each.givers) == 1])
    for each in shared:
        if "id" not in each.row:  # Several records give at once only where their rows are moved.
            _insert(sensor, [each.row])
            each.row["id"] = sensor.measurements.filter(measured_at=each.row["measured_at"]).latest("pk").pk
    _complete(sensor, [each.row for each in held if each.is_completed and "id" in each.row])
    given = [_contribution(each.row, giver) for each in shared for giver in each.givers[each.saved_givers :]]
    bulk.insert(Contribution, given)
    if tally["added"] or tally["completed"]:
        note_change([sensor.pk], min(row["measured_at"] for row in rows))
    return tally


def foresee(sensor_id: int, rows: Sequence[Row]) -> Counter[str]:
    """Count as `give` would, and store nothing. "beside" are new, but at the time of a stored one."""
    return _merged(sensor_id, rows)[-1]


def _merged(sensor_id: int, rows: Sequence[Row]) -> tuple[list[Row], list[_Held], Counter[str]]:
    """Return the rows that have their time to themselves, the measurements at the others' times, and a count."""
    times = [row["measured_at"] for row in rows]
    by_time = _stored_at(sensor_id, times)
    taken = by_time.keys() | {at for at, count in Counter(times).items() if count > 1}
    alone = [row for row in rows if row["measured_at"] not in taken]
    tally = Counter(added=len(alone))
    for row in (row for row in rows if row["measured_at"] in taken):
        alike = by_time[row["measured_at"]]
        if not alike or (same := _repeated(row, alike)) is None:
            tally["added"] += 1
            tally["beside"] += bool(alike) and "id" in alike[0].row
            alike.append(_Held(row.copy(), [row]))
            continue
        tally["repeated"] += 1
        if own := next((each for each in same.givers if _giver(each) == _giver(row)), None):
            own |= _lacked(own, row)
        else:
            same.givers.append(row)
        if news := _lacked(same.row, row):
            tally["completed"] += "id" in same.row and not same.is_completed
            same.row, same.is_completed = same.row | news, True
            same.row["digest"] = _digest(row) if news.keys() & _TELLING else same.row.get("digest")
    return alone, [each for alike in by_time.values() for each in alike], tally


def _repeated(row: Row, alike: list[_Held]) -> _Held | None:
    alike = [each for each in alike if each.row["unit"] == row["unit"]]
    for each in alike:
        if _agree(row, each.row, (*_TELLING, *CONDITIONS)):
            return each
    # Another table may round the load otherwise, and a person may have corrected what this one said before.
    others = [each for each in alike if _giver(row) not in map(_giver, each.givers)]
    digests = (_digest(row), _digest(row | {"operating_point": None, "full_scale": None})) if others else ()
    return next(
        (each for each in others if _agree(row, each.row, _TELLING) or each.row.get("digest") in digests),
        None,
    )


def _agree(one: Row, other: Row, names: Sequence[str]) -> bool:
    return all(
        a is None or (b := other.get(name)) is None or a == b for name in names for a in [one.get(name)]
    )


def _lacked(row: Row, by: Row) -> Row:
    return {name: by[name] for name in _VALUES if row.get(name) is None and by.get(name) is not None}


def _giver(row: Row) -> tuple[int | None, int]:
    record = row.get("record", 0)
    return row.get("upload_id"), min(record, mirrored(record))


def _stored_at(sensor_id: int, times: list[datetime]) -> dict[datetime, list[_Held]]:
    """Return the measurements that have those times, or had them until a person corrected them."""
    first, last = min(times), max(times)
    when = Q(measured_at__in=times) if len(times) <= _FEW_TIMES else Q(measured_at__range=(first, last))
    sent = Q(delivery__range=(sent_as(sensor_id, first), sent_as(sensor_id, last)))
    found = Measurement.objects.filter((Q(sensor=sensor_id) & when) | sent)
    by_time: dict[datetime, list[_Held]] = defaultdict(list)
    by_key: dict[str, datetime] = {}
    for each in _load(found):
        if each.row["delivery"].isdecimal():
            by_key = by_key or {sent_as(sensor_id, at): at for at in times}
        by_time[by_key.get(each.row["delivery"]) or each.row["measured_at"]].append(each)
    return by_time


def sent_as(sensor_id: int, moment: datetime) -> str:
    """Return a corrected measurement's `delivery`. It is all digits, so any database sorts it by time."""
    return f"{sensor_id:019}{round((moment.timestamp() + 1e9) * 1000):014}"


def _load(measurements: QuerySet[Measurement]) -> list[_Held]:
    names = (
        "id",
        "digest",
        "delivery",
        "has_result",
        "pattern",
        "joined_conditions",
        *_PLACE,
        *_GIVER,
        *_ABOUT,
        *_VALUES,
    )
    # To filter for those without a pattern would lead SQLite to an index of them all.
    rows = [row for row in measurements.values(*names) if row["has_result"] and not row["pattern"]]
    held = {row["id"]: _Held(_as_given(row), []) for row in sorted(rows, key=lambda row: row["id"])}
    given = Contribution.objects.filter(measurement__in=measurements.values("pk")).order_by("pk")
    for pk, upload_id, record, values in (
        given.values_list("measurement", "upload", "record", "values") if held else ()
    ):
        day = values.get("visit_date") and date.fromisoformat(values["visit_date"])
        held[pk].givers.append(values | {"upload_id": upload_id, "record": record, "visit_date": day})
        held[pk].saved_givers += 1
    for each in held.values():
        each.givers = each.givers or [{name: each.row[name] for name in (*_GIVER, *_ABOUT, *_VALUES)}]
    return list(held.values())


def _as_given(row: Row) -> Row:
    """Undo what storing adds: the historian's values, and the words in front of the method."""
    row |= {name: None for name, value in row["joined_conditions"].items() if row[name] == value}
    method = row["qm_method"].removeprefix(REPORTED).removeprefix(": ")
    return row | {
        name: text or None
        for name, text in (
            ("qm_method", method),
            ("comment", row["comment"]),
            ("operating_point", row["operating_point"]),
        )
    }


def _contribution(row: Row, giver: Row) -> bulk.Columns:
    values = {name: giver[name] for name in (*_ABOUT, *_VALUES) if giver.get(name) is not None}
    if "visit_date" in values:
        values["visit_date"] = values["visit_date"].isoformat()
    return {
        "measurement_id": row["id"],
        "upload_id": giver.get("upload_id"),
        "record": giver.get("record", 0),
        "values": values,
    }


def _insert(sensor: Sensor, rows: list[Row]) -> None:
    columns = _columns(sensor, rows, set().union(*rows) - {"sensor_id"})
    columns["digest"] = [row.get("digest") or _digest(row) for row in rows]
    fixed = {"sensor_id": sensor.pk, "status": Status.DONE.value, "has_result": True, "sensor_settled": True}
    bulk.insert_columns(Measurement, columns, **fixed)


def _complete(sensor: Sensor, rows: list[Row]) -> None:
    columns = {"joined_conditions": [{}] * len(rows)} | _columns(sensor, rows, {"id", "digest", *_VALUES})
    bulk.update(
        Measurement,
        [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)],
    )


def _columns(sensor: Sensor, rows: list[Row], names: set[str]) -> dict[str, list[Any]]:
    """Return the rows as they are stored, with what follows from them and from the historian's log."""
    if rows and sensor.generator.logged_conditions.exists():
        rows = [dict.fromkeys(CONDITIONS) | row | {"joined_conditions": {}} for row in rows]
        rows = [row | new for row, new in zip(rows, historian.changes(sensor.generator, rows), strict=True)]
        names = names | {*historian.JOINED_COLUMNS}
    columns = {name: [row.get(name) for row in rows] for name in names | {"qm_method"}}
    for name in _UNSAID.keys() & names:
        columns[name] = [_UNSAID[name] if each is None else each for each in columns[name]]
    columns["qm_method"] = [
        f"{REPORTED}: {each}"[:100] if each else REPORTED for each in columns["qm_method"]
    ]
    for name in ("qm_positive", "qm_negative"):
        columns[f"{name}_state"] = [qm_state(row.get(name), row.get("full_scale")) for row in rows]
    return columns


def qm_state(qm: float | None, full_scale: float | None) -> str:
    """Classify a Qm. A monitor sends its full scale when it is swamped."""
    if not qm:
        return _NOT_MEASURED
    return _CLIPPED if full_scale and qm >= full_scale else _VALUE


def as_sent(row: Row) -> Row:
    """Drop the zeros that a monitor sends for a measurement that did not finish, and add the digest."""
    for qm, nqn in (("qm_positive", "nqn_positive"), ("qm_negative", "nqn_negative")):
        if not row.get(qm):
            row[qm], row[nqn] = None, row.get(nqn) or None
    if row.get("full_scale") == 0:
        row["full_scale"] = None
    row["digest"] = _digest(row)
    return row


def _digest(row: Row) -> str:
    """Return a hash of what was sent. It is that of a JSON list, which `json` takes too long to write."""
    get = row.get
    figures = f"{get('qm_positive')}, {get('qm_negative')}, {get('nqn_positive')}, {get('nqn_negative')}"
    digest = _hash(f'["{row["unit"]}", {figures}]')
    point, full_scale = get("operating_point"), get("full_scale")
    return _hash(f'["{digest}", "{point or ""}", {full_scale}]') if point or full_scale else digest


def _hash(text: str) -> str:
    return hashlib.sha256(text.replace("None", "null").replace("µ", "\\u00b5").encode()).hexdigest()


def given_by(upload_id: int | None, records: Sequence[int]) -> QuerySet[Measurement]:
    """Return the measurements without a pattern to which a record has given anything."""
    own = {"upload": upload_id or 0, "record__in": records}
    shared = Contribution.objects.filter(**own).values("measurement")
    first = Measurement.objects.filter(**own, analysis=None, status=Status.DONE).values("pk")
    return Measurement.objects.filter(pk__in=first.union(shared))


@transaction.atomic
def withdraw(ids: Sequence[int], is_withdrawn: Callable[[Row], bool] = lambda giver: True) -> list[Row]:
    """Take what some records gave out of these measurements, and return it. What others gave stays."""
    measurements = Measurement.objects.filter(pk__in=ids)
    for sensor_id in sorted(set(measurements.values_list("sensor", flat=True))):
        lock(sensor_id)
    held, withdrawn, kept, remade = _load(measurements), list[Row](), list[_Held](), list[Row]()
    for each in held:
        # What a person has corrected since goes with each giver, so that it stays with those that remain.
        corrected = {
            name: each.row[name] for name in _VALUES if each.row[name] != _first_given(each.givers, name)
        }
        rows = [
            giver | corrected | {name: each.row[name] for name in (*_PLACE, "delivery")}
            for giver in each.givers
        ]
        withdrawn += filter(is_withdrawn, rows)
        left = [row for row in rows if not is_withdrawn(row)]
        if left and all(_first_given(left, name) == each.row[name] for name in _VALUES):
            kept.append(_Held(each.row, left))
        else:
            remade += left  # With less in it, it may be the same as another.
    Contribution.objects.filter(measurement__in=ids).delete()
    bulk.update(
        Measurement,
        [
            {"id": each.row["id"]} | {name: (_UNSAID | each.givers[0])[name] for name in (*_GIVER, *_ABOUT)}
            for each in kept
        ],
    )
    bulk.insert(
        Contribution,
        [_contribution(each.row, giver) for each in kept if each.givers[1:] for giver in each.givers],
    )
    gone = {each.row["id"] for each in held} - {each.row["id"] for each in kept}
    Measurement.objects.filter(pk__in=gone).only("pk").delete()
    if gone:
        note_change((each.row["sensor_id"] for each in held), min(each.row["measured_at"] for each in held))
    give_all(remade)
    return withdrawn


def _first_given(givers: list[Row], name: str) -> Any:
    return next((giver[name] for giver in givers if giver.get(name) is not None), None)


def give_all(rows: Sequence[Row]) -> None:
    """Store rows that `withdraw` returned, at whatever sensors they now name."""
    by_sensor = defaultdict(list)
    for row in sorted(rows, key=lambda row: row["measured_at"]):
        by_sensor[row["sensor_id"]].append(row)
    for sensor in Sensor.objects.with_plant().filter(pk__in=by_sensor).order_by("pk"):
        for part in bulk.Pace().over(by_sensor[sensor.pk]):
            give(sensor, part)


def merge_twins(measurements: QuerySet[Measurement], pace: bulk.Pace) -> None:
    """Store again those that have come to share their sensor and time with another record's."""
    beside = Measurement.objects.filter(sensor=OuterRef("sensor"), measured_at=OuterRef("measured_at"))
    others = beside.exclude(upload=OuterRef("upload"), record=OuterRef("record"))
    twins = measurements.filter(SUMMARY_ONLY, Exists(others)).order_by("-pk")
    for ids in pace.over(list(twins.values_list("pk", flat=True))):
        with transaction.atomic():
            give_all(withdraw(ids))
