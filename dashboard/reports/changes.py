"""Note what a report says in a small snapshot, and word the difference between two snapshots.

Snapshots are kept for ever, so `between` must go on reading every `VERSION`. Rows are matched by
their ids, so a renaming is no change.
"""

from collections.abc import Iterator
from datetime import date

from dashboard.fleet.models import Generator
from dashboard.health.condition import GeneratorCondition, concerns_of
from dashboard.health.models import Cause, Grade
from dashboard.reports.decisions import day
from dashboard.site.charts import Json

VERSION = 1
LEAST_CHANGE = 0.26  # In doublings: by a fifth.
UNCHANGED = "No change in the grades, mechanisms, levels, work or repairs."


def snapshot_of(generator: Generator, condition: GeneratorCondition) -> Json:
    signed, zone = condition.signed, generator.plant.zone
    measured = (each.latest_at.astimezone(zone).date() for each in condition.assessments if each.latest_at)
    return {
        "version": VERSION,
        "grade": int(condition.grade),
        "leading_grade": int(condition.leading_grade),
        "signed": signed
        and {"id": signed.pk, "date": str(signed.date), "author": signed.author}
        | {"grade": signed.grade, "lapse": signed.lapse},
        "measured": max(map(str, measured), default=""),
        "mechanisms": {
            each.cause.value: each.place for each in condition.told_mechanisms if not each.is_ruled_out
        },
        "sensors": {
            str(each.pk): {"name": str(each.sensor), "grade": int(each.grade), "level": each.level}
            | {"words": each.level_words, "scale": [each.unit, each.qm_method]}
            | {"concerns": concerns_of(each)}
            for each in condition.assessments
        },
        "work": {str(each.pk): [each.title, each.state] for each in generator.work_items.all()},
        "verdicts": {
            f"{each['date']} {each['phase']} {each['kind']}": each["summary"] for each in condition.verdicts
        },
    }


def between(then: Json, now: Json) -> list[str]:
    verdicts = (summary for key, summary in now["verdicts"].items() if key not in then["verdicts"])
    changes = [
        *_of_grades(then, now),
        *_of_mechanisms(then["mechanisms"], now["mechanisms"]),
        *_of_sensors(then["sensors"], now["sensors"]),
        *verdicts,
        *_of_work(then["work"], now["work"]),
    ]
    return [*(changes or [UNCHANGED]), *_of_measurements(then["measured"], now["measured"])]


def _of_grades(then: Json, now: Json) -> Iterator[str]:
    old, new = then["signed"], now["signed"]
    is_same = bool(old and new and old["id"] == new["id"])
    if new and not is_same:
        was = f" The assessment before was {Grade(old['grade']).label}." if old else ""
        yield f"{new['author']} assessed it as {Grade(new['grade']).label} on {_day(new['date'])}.{was}"
    elif old and not new:
        yield f"The assessment of {_day(old['date'])} has been removed."
    if new and new["lapse"] and not (is_same and old["lapse"]):
        yield f"The assessment must be reviewed again. {new['lapse']}"
    if then["grade"] != now["grade"]:
        yield f"The automatic grade went from {Grade(then['grade']).label} to {Grade(now['grade']).label}."


def _of_mechanisms(then: dict[str, str], now: dict[str, str]) -> Iterator[str]:
    for cause, place in now.items():
        if then.get(cause) != place:
            yield f"Now likely: {Cause(cause).label.lower()}, on {place}."
    for cause in sorted(then.keys() - now.keys()):
        yield f"No longer named: {Cause(cause).label.lower()}."


def _of_sensors(then: Json, now: Json) -> Iterator[str]:
    for key, new in now.items():
        if not (old := then.get(key)):
            yield f"{new['name']} is a new sensor."
        elif said := " and ".join(_of_sensor(old, new)):
            yield f"{new['name']} {said}."
        yield from (text for kind, text in new["concerns"].items() if old and kind not in old["concerns"])
    for key in sorted(then.keys() - now.keys()):
        yield f"{then[key]['name']} has been removed."


def _of_sensor(old: Json, new: Json) -> Iterator[str]:
    if old["grade"] != new["grade"]:
        yield f"went from {Grade(old['grade']).label} to {Grade(new['grade']).label}"
    if old["words"] == new["words"]:
        return
    if not new["words"]:
        yield "no longer has a level"
    elif not old["words"] or None in (old["level"], new["level"]):
        yield f"is now at {new['words']}"
    elif old["scale"] != new["scale"]:
        yield f"is at {new['words']} by another method, which does not compare with {old['words']}"
    elif abs(new["level"] - old["level"]) >= LEAST_CHANGE:
        yield f"is at {new['words']}, from {old['words']}"


def _of_work(then: Json, now: Json) -> Iterator[str]:
    # StatorWatch may withdraw a proposal and make it again, under another id.
    for key, (title, state) in now.items():
        is_remade = key not in then and [title, state] in (then[each] for each in then.keys() - now.keys())
        if not is_remade and (key not in then or then[key][1] != state):
            yield f"Work {state}: {title}"
    for key, (title, state) in then.items():
        if key not in now and [title, state] not in now.values():
            yield f"Work withdrawn: {title}"


def _of_measurements(then: str, now: str) -> Iterator[str]:
    if now > then:
        yield f"It has been measured since, last on {_day(now)}."
    elif now < then:
        yield f"The measurements of {_day(then)} no longer count."


def _day(iso: str) -> str:
    return day(date.fromisoformat(iso))
