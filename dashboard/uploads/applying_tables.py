"""Store the rows of a planned file of tables."""

import hashlib
import json
from collections import Counter
from functools import cache

from django.db import transaction

from classifier.readers import Kind
from classifier.readers.kinds import VALUES_OF
from dashboard.site.models import Role, Who, allows
from dashboard.uploads import table_messages, taking_back
from dashboard.uploads.applying import LEFT_OUT
from dashboard.uploads.bulk import Pace
from dashboard.uploads.models import BatchLine, LoggedConditions, Outcome
from dashboard.uploads.plan import rows
from dashboard.uploads.plan.asset_rows import FIELDS
from dashboard.uploads.plan.sheets import SheetPlan
from dashboard.uploads.plan.tables import TablePlan
from dashboard.uploads.receiving import reject
from dashboard.uploads.stores import figures, logs
from dashboard.uploads.stores.assets import Asset, Assets

ROWS_LEFT_OUT = "rows_left_out"


def apply_table(file: TablePlan, by: Who | None, assets: Assets, pace: Pace) -> None:
    """Store the clear rows, a chunk at a time. What an earlier try of this line stored is replaced."""
    line = file.line
    if file.error:
        reject(line, file.error)
        return
    taking_back.withdraw_rows(line, by, Pace())
    earlier, tally = _earlier_copy(file)
    for sheet in sorted(file.sheets, key=lambda sheet: sheet.kind is not Kind.ASSETS):
        line.batch.plants.add(*{assets.at(each.plant, line) for each in sheet.clear_places.values()})
        if sheet.kind is Kind.ASSETS:
            _state_assets(sheet, line, assets)
        elif sheet.kind in VALUES_OF:
            tally += _state_roles(sheet, line, by, assets)
            tally += Counter() if earlier else _store_rows(file, sheet, assets, pace)
        left = [at for at, match in sheet.matches.items() if not (match.place or match.is_open)]
        tally.update(empty=sheet.empty, skipped=int(sheet.frame["source"].is_in(left).sum()) if left else 0)
    tally["joined"] = logs.join(LoggedConditions.objects.filter(line=line))
    if earlier:
        line.originals().delete()
        line.upload_id, line.record = earlier.upload_id, earlier.record
    _conclude(file, tally, assets.tally())


def _conclude(file: TablePlan, tally: Counter[str], changes: Counter[tuple[str, str]]) -> None:
    line = file.line
    line.fingerprint, line.message = _fingerprint(file), table_messages.message(file, tally, changes)
    line.code = ROWS_LEFT_OUT if any(len(sheet.problems) for sheet in file.sheets) else ""
    if changes or any(tally[what] for what in ("completed", *VALUES_OF)):
        line.outcome = Outcome.ACCEPTED
    elif any(sheet.clear_places for sheet in file.sheets):
        line.outcome = Outcome.REPEATED
    else:
        line.outcome, line.code = Outcome.REJECTED, line.code or LEFT_OUT
        if not any(each.why for each in file.choices):
            line.message = f"Nothing of it was imported. {line.message}".strip()


def _fingerprint(file: TablePlan) -> str:
    """Return a hash of a file, its sender, and all that the plan says of it, unless anything is open."""
    line = file.line
    said: list[object] = [line.digest, line.batch.user_id, line.batch.token_id, line.said.get("options")]
    for sheet in file.sheets:
        said += [choice.value for choice in sheet.own_choices]
        said += [(at, place.pk, place.plant.zone) for at, place in sheet.clear_places.items()]
    is_open = any(choice.why for choice in file.choices)
    return "" if is_open else hashlib.sha256(json.dumps(said).encode()).hexdigest()


def _earlier_copy(file: TablePlan) -> tuple[BatchLine | None, Counter[str]]:
    """Return the sender's like import of the same file, if all its rows still stand, and their count."""
    alike = BatchLine.objects.filter(
        fingerprint__gt="", fingerprint=_fingerprint(file), outcome=Outcome.ACCEPTED, batch__moves=0
    )
    earlier, tally = alike.last(), Counter[str]()
    for sheet in file.sheets if earlier else ():
        tally += rows.foresee(sheet, sheet.clear_places) if sheet.kind in VALUES_OF else Counter()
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
    is_all_read = all(sheet.matches and not len(sheet.problems) for sheet in file.sheets) and not file.others
    return len(plants) == 1 and None not in plants and is_all_read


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
