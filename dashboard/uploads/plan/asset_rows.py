"""Check the rows of a table of assets, and turn their cells into what is stored."""

import json
from collections.abc import Callable
from functools import cache
from typing import Any

import polars as pl

from classifier.readers import visits
from classifier.readers.errors import quoted
from classifier.readers.parsing import dates
from classifier.readers.parsing.units import folded
from classifier.readers.parsing.vocabulary import ROLES
from classifier.readers.tables.frames import PROBLEMS
from classifier.text import printable
from dashboard.fleet.forms import GeneratorForm
from dashboard.fleet.models import time_zones
from dashboard.uploads.plan.matching import Matcher
from dashboard.uploads.plan.sheets import SheetPlan

# For the plant, the generator and the sensor: their fields, by the role of the column.
FIELDS = (
    {"time_zone": "time_zone", "line_hz": "line_hz"},
    {name: name for name in GeneratorForm.Meta.fields if name != "name"},
    {"sensor_kind": "kind", "interval_days": "interval_days", "phase_offset_deg": "phase_offset_deg"},
)
_COOLANTS = {
    "air": "air aire ar luft tewac",
    "hydrogen": "hydrogen h2 hydrogene hidrogeno hidrogenio wasserstoff",
    "water": "water eau agua wasser",
}


def check(sheet: SheetPlan) -> None:
    """Give each row a source of its own, with its position in its sensor's name, and its `facts` as JSON."""
    sources, rows, problems = list[dict[str, str]](), [], []
    for row in sheet.frame.to_dicts():
        source = dict(sheet.sources[row["source"]])
        if name := ", ".join(filter(None, (source.get("sensor"), row.get("position")))):
            source["sensor"] = name
        facts, unclear = _facts(row)
        if row.get("time_zone") and "time_zone" not in facts:
            problems.append(
                (
                    row["row"],
                    "bad_value",
                    f"{quoted(row['time_zone'])} is no time zone. Write one such as Europe/Oslo.",
                )
            )
            continue
        if source.get("role") and not visits.role(source["role"]):
            unclear.append(f"{quoted(source.pop('role'))} as a role")
        rows.append((row["row"], len(sources), json.dumps(facts), ", ".join(unclear) or None))
        sources.append(source)
    schema = {"row": pl.UInt32, "source": pl.UInt32, "facts": pl.String, "unclear": pl.String}
    sheet.frame, sheet.sources = pl.DataFrame(rows, schema, orient="row"), sources
    sheet.problems = pl.concat([sheet.problems, pl.DataFrame(problems, PROBLEMS, orient="row")]).sort("row")


def _facts(row: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """Return the values that a row states, and the cells that were not understood."""
    readers: dict[str, Callable[[Any], Any]] = {
        "time_zone": lambda text: _zones().get(text.casefold().replace(" ", "_")),
        "cooling": _cooling,
        "sensor_kind": visits.sensor_kind,
        "winding_year": round,
        "next_outage": lambda text: (moment := dates.parse(text, True)) and moment.date().isoformat(),
    }
    facts, unclear = {}, []
    for role in (role for fields in FIELDS for role in fields if row.get(role) is not None):
        value = readers[role](row[role]) if role in readers else row[role]
        if value is None:
            unclear.append(f"{quoted(row[role])} as the {ROLES[role].label.lower()}")
        else:
            facts[role] = printable(value[:100]) if isinstance(value, str) else value
    return facts, unclear


def _cooling(text: str) -> str | None:
    words = set(folded(text).replace("-", " ").replace("gekuhlt", " ").split())
    found = [coolant for coolant, names in _COOLANTS.items() if words & set(names.split())]
    return found[0] if len(found) == 1 else None


@cache
def _zones() -> dict[str, str]:
    return {name.casefold(): name for name, _ in time_zones()}


def give_zones(sheet: SheetPlan, matcher: Matcher) -> None:
    """Let the other tables of the import be read in the zones that this one states."""
    for source, facts in sheet.frame.select("source", "facts").iter_rows():
        place = sheet.matches[source].place
        if place and (zone := json.loads(facts).get("time_zone")):
            place.plant.zone = zone
            matcher.zones[place.plant] = None
