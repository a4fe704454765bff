"""Store the rows of a planned file of tables, and say in a few sentences what came of it."""

import hashlib
import json
from collections import Counter
from functools import cache

from django.db import transaction
from django.template.defaultfilters import pluralize

from classifier.readers import Kind
from classifier.text import printable
from dashboard.site.models import Role, Who, allows
from dashboard.uploads import taking_back
from dashboard.uploads.applying import LEFT_OUT
from dashboard.uploads.bulk import Pace
from dashboard.uploads.models import BatchLine, LoggedConditions, Outcome
from dashboard.uploads.plan import rows
from dashboard.uploads.plan.asset_rows import FIELDS
from dashboard.uploads.plan.choices import SKIP
from dashboard.uploads.plan.sheets import SheetPlan
from dashboard.uploads.plan.tables import TablePlan
from dashboard.uploads.receiving import reject
from dashboard.uploads.stores import figures, logs
from dashboard.uploads.stores.assets import Asset, Assets

MOST_NAMED = 5
NOUNS = {
    Kind.PAST_MEASUREMENTS: "past measurement",
    Kind.CONDITIONS: "row",
    Kind.OFFLINE_RESULTS: "off-line result",
}
_TOLD = {
    "joined": "Measurements that took their conditions from it: {:,}.",
    "repeated": "Here already: {:,}.",
    "completed": "Of those, given something that they lacked: {:,}.",
    "empty": "Rows with no figure: {:,}.",
    "skipped": "Rows left out as you chose: {:,}.",
    "roles_kept": "Sensors that keep another role than the table's, which only an admin can change: {:,}.",
}


def apply_table(file: TablePlan, by: Who | None, assets: Assets, pace: Pace) -> None:
    """Store the clear rows, a chunk at a time. What an earlier try of this line stored is replaced."""
    line = file.line
    if file.error:
        return reject(line, file.error)
    taking_back.withdraw_rows(line, by, Pace())
    earlier, tally = _earlier_copy(file)
    sentences = []
    for sheet in sorted(file.sheets, key=lambda sheet: sheet.kind is not Kind.ASSETS):
        if sheet.clear_places:
            line.batch.plants.add(*{assets.at(each.plant, line).pk for each in sheet.clear_places.values()})
        if sheet.kind is Kind.ASSETS:
            _state_assets(sheet, line, assets)
        elif sheet.kind in NOUNS:
            tally += _state_roles(sheet, line, by, assets)
            tally += Counter() if earlier else _store_rows(file, sheet, assets, pace)
        left = [at for at, match in sheet.matches.items() if not (match.place or match.is_open)]
        tally.update(empty=sheet.empty, skipped=int(sheet.frame["source"].is_in(left).sum()) if left else 0)
    tally["joined"] = logs.join(LoggedConditions.objects.filter(line=line), Pace())
    changes = assets.tally()
    line.fingerprint = _fingerprint(file)
    if earlier:
        line.originals().delete()
        line.upload_id, line.record = earlier.upload_id, earlier.record
    sentences += [*_of_rows(tally, file), *_of_assets(changes, file), *_left_out(file)]
    line.code = "rows_left_out" if any(len(sheet.problems) for sheet in file.sheets) else ""
    line.message = printable(" ".join(sentences))
    if (changes and not earlier) or tally["completed"] or any(tally[kind] for kind in NOUNS):
        line.outcome = Outcome.ACCEPTED
    elif any(sheet.clear_places and len(sheet.frame) for sheet in file.sheets):
        line.outcome = Outcome.REPEATED
    else:
        line.outcome, line.code = Outcome.REJECTED, LEFT_OUT
        line.message = line.message or "Nothing of it was imported." * (
            not any(each.why for each in file.choices)
        )
    return None


def _fingerprint(file: TablePlan) -> str:
    read = [
        [
            [each.value for each in sheet.own_choices],
            [(at, each.pk, each.plant.zone) for at, each in sheet.clear_places.items()],
        ]
        for sheet in file.sheets
    ]
    said = [
        file.line.digest,
        file.line.batch.user_id,
        file.line.batch.token_id,
        file.line.said.get("options"),
        read,
    ]
    return (
        ""
        if any(each.why for each in file.choices)
        else hashlib.sha256(json.dumps(said).encode()).hexdigest()
    )


def _earlier_copy(file: TablePlan) -> tuple[BatchLine | None, Counter[str]]:
    """Return the sender's like import of the same file, if all its rows still stand, and their count."""
    alike = BatchLine.objects.filter(
        fingerprint__gt="", fingerprint=_fingerprint(file), outcome=Outcome.ACCEPTED, batch__moves=0
    )
    earlier, tally = alike.last(), Counter[str]()
    for sheet in file.sheets if earlier else ():
        tally += rows.foresee(sheet, sheet.clear_places) if sheet.kind in NOUNS else Counter()
    return (None, Counter()) if tally["added"] or tally["completed"] else (earlier, tally)


def _store_rows(file: TablePlan, sheet: SheetPlan, assets: Assets, pace: Pace) -> Counter[str]:
    line, tally = file.line, Counter[str]()
    if sheet.kind is Kind.PAST_MEASUREMENTS:
        record = line.records[not _is_one_plants(file)]
        shared = {"upload_id": line.upload_id, "record": record, "simulated": file.sending.simulated}
    else:
        shared = {"line_id": line.pk}
    for place, part in pace.ahead(rows.by_place(sheet, sheet.clear_places, line.name, **shared)):
        asset = assets.at(place, line)
        tally += (
            logs.give(sheet.kind, asset, part) if sheet.kind in logs.MODELS else figures.give(asset, part)
        )
    tally[sheet.kind] = tally.pop("added", 0)
    return tally


def _is_one_plants(file: TablePlan) -> bool:
    """Return whether all of a file is known to be about one plant, whose people may then download it."""
    matches = [match for sheet in file.sheets for match in sheet.matches.values()]
    plants = {match.clear_place and match.clear_place.plant.path for match in matches}
    return len(plants) == 1 and None not in plants and all(sheet.matches for sheet in file.sheets)


@transaction.atomic
def _state_assets(sheet: SheetPlan, line: BatchLine, assets: Assets) -> None:
    """Store all in one transaction. The limit on the rows keeps that short."""
    places, stated = sheet.clear_places, dict[Asset, dict[str, object]]()
    for source, text in sheet.frame.select("source", "facts").iter_rows() if places else ():
        place, facts, said = places.get(source), json.loads(text), sheet.named[source].naming
        while place:
            own = stated.setdefault(assets.at(place, line), {})
            own |= {name: facts[role] for role, name in FIELDS[len(place.path) - 1].items() if role in facts}
            if place.phase:
                position = said.explicit.sensor and not place.name and said.explicit.sensor[:100]
                own |= {
                    name: text for name, text in (("position", position), ("stated_role", said.role)) if text
                }
            place = place.parent
    for asset, values in stated.items():
        assets.state(asset, line, values)
    line.save(update_fields=["assets"])


def _state_roles(sheet: SheetPlan, line: BatchLine, by: Who | None, assets: Assets) -> Counter[str]:
    """A role can take a sensor out of the winding's grade, so it takes an admin, as on the sensor's form."""
    may_set = cache(lambda plant: bool(by and allows(by, Role.ADMIN, plant)))
    said = {place: sheet.named[at].naming.role for at, place in sheet.clear_places.items() if place.phase}
    roles = {assets.at(place, line): role for place, role in said.items() if role}
    for sensor, role in roles.items():
        if may_set(sensor.plant):
            assets.state(sensor, line, {"stated_role": role})
    return Counter(roles_kept=sum(role != sensor.role for sensor, role in roles.items()))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{pluralize(number)}"


def _of_rows(tally: Counter[str], file: TablePlan) -> list[str]:
    sentences = []
    for kind, noun in NOUNS.items():
        sheets = [sheet for sheet in file.sheets if sheet.kind is kind]
        if places := list({place.full_name for sheet in sheets for place in sheet.clear_places.values()}):
            level = "sensor" if kind is Kind.PAST_MEASUREMENTS else "generator"
            where = counted(len(places), level) if places[1:] else places[0]
            sentences.append(
                f"{counted(tally[kind], noun)}{' of conditions' * (noun == 'row')} added, for {where}."
            )
    return sentences + [sentence.format(tally[what]) for what, sentence in _TOLD.items() if tally[what]]


def _of_assets(changes: Counter[tuple[str, str]], file: TablePlan) -> list[str]:
    sentences = []
    for change in ("added", "updated"):
        if listed := [
            counted(changes[change, noun], noun)
            for noun in ("plant", "generator", "sensor")
            if changes[change, noun]
        ]:
            sentences.append(f"{change.capitalize()}: {', '.join(listed)}.")
    places = [
        place for sheet in file.sheets if sheet.kind is Kind.ASSETS for place in sheet.clear_places.values()
    ]
    if changes["added", "plant"] and (
        in_utc := {place.plant.name for place in places if place.plant.zone == "UTC"}
    ):
        sentences.append(f"Times at {_listed(sorted(in_utc))} are taken as UTC until you set the time zone.")
    return sentences or ["All of these plants, generators and sensors are here already."] * bool(places)


def _left_out(file: TablePlan) -> list[str]:
    """Name all that was not stored, so that nothing is dropped unseen."""
    read = [sheet for sheet in file.sheets if sheet.use.value != SKIP]
    problems = [
        f"row {row}: {text}"
        for sheet in read
        if not (sheet.leaving and sheet.leaving.why)
        for row, _, text in sheet.problems.head(2).rows()
    ]
    firsts = (
        sheet.frame.select("unclear", "row").drop_nulls().unique("unclear", keep="first", maintain_order=True)
        for sheet in read
        if "unclear" in sheet.frame
    )
    unclear = [f"{cell} (row {row})" for each in firsts for cell, row in each.head(MOST_NAMED + 1).rows()]
    lists = {
        "Sheets left out": [sheet.name for sheet in file.sheets if sheet.use.value == SKIP and sheet.name]
        + file.others,
        "Columns left out": [
            each.column.heading for sheet in read for each in sheet.left_out if each.column.heading
        ],
        "Not understood, and left to be inferred": unclear,
    }
    sentences = [f"{what}: {_listed(names)}." for what, names in lists.items() if names]
    count = counted(sum(len(sheet.problems) for sheet in read), "row")
    return sentences + [f"{count} with a problem left out, such as {first}" for first in problems[:1]]


def _listed(names: list[str]) -> str:
    names = list(dict.fromkeys(names))
    return ", ".join(names[:MOST_NAMED]) + ", …" * (len(names) > MOST_NAMED)
