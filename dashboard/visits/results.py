"""List, store, correct and remove the stated figures of off-line tests, such as insulation resistance."""

from dataclasses import dataclass
from datetime import date, datetime, time
from typing import Any

from django.db.models import Min

from dashboard.fleet.models import Generator, note_asset
from dashboard.site import audit
from dashboard.site.models import AuditEntry, Who
from dashboard.uploads.models import OfflineResult

# By column: its name and its unit.
FIGURES = {
    "resistance_mohm": ("Insulation resistance", "MΩ"),
    "polarisation_index": ("Polarisation index", "ratio"),
    "tip_up_percent": ("Tip-up", "%"),
    "inception_kv": ("Stated inception", "kV"),
    "extinction_kv": ("Stated extinction", "kV"),
}


@dataclass(frozen=True)
class Result:
    """What is stated of one phase or, without a phase, of the whole winding. Several imports may give it."""

    id: int  # Of the first of its rows.
    date: date  # At the plant.
    at: datetime
    phase: str
    figures: dict[str, float | None]  # In the order of FIGURES.
    comment: str

    @property
    def place(self) -> str:
        return f"Phase {self.phase}" if self.phase else "Whole winding"


def results_of(generator: Generator) -> list[Result]:
    """Return a generator's results, newest first."""
    rows, zone = generator.offline_results, generator.plant.zone
    ids = {(at, phase): pk for at, phase, pk in rows.values_list("at", "phase").annotate(Min("pk"))}
    return [
        Result(
            id=ids[each["at"], each["phase"]],
            date=each["at"].astimezone(zone).date(),
            at=each["at"],
            phase=each["phase"],
            figures={name: each[name] for name in FIGURES},
            comment=each["comment"] or "",
        )
        for each in rows.merged()
        if (each["at"], each["phase"]) in ids
    ]


def store(who: Who, generator: Generator, typed: dict[str, Any], old: Result | None) -> None:
    """Add a result, or put it in the place of `old`. `typed` has a date, a phase, a comment and FIGURES."""
    columns = {name: typed[name] for name in ("phase", *FIGURES)} | {"comment": typed["comment"] or None}
    if not old or old.date != typed["date"]:
        at = datetime.combine(typed["date"], time(), generator.plant.zone)
        columns |= {"at": at, "read_in_zone": generator.plant.time_zone}
    now = _in_words(typed["date"], typed["phase"], {name: typed[name] for name in FIGURES}, typed["comment"])
    if not old:
        OfflineResult.objects.create(generator=generator, **columns)
        _record(who, generator, AuditEntry.Kind.ADDITION, "Added", now)
    elif (was := _in_words(old.date, old.phase, old.figures, old.comment)) != now:
        # Each import's row is corrected, so that the correction holds whichever is taken back.
        generator.offline_results.filter(at=old.at, phase=old.phase).update(**columns)
        _record(who, generator, AuditEntry.Kind.EDIT, "Changed", f"{now}. It was: {was}")
    note_asset(generator)  # No test is advised whose result is stored.


def remove(who: Who, generator: Generator, old: Result) -> None:
    generator.offline_results.filter(at=old.at, phase=old.phase).delete()
    was = _in_words(old.date, old.phase, old.figures, old.comment)
    _record(who, generator, AuditEntry.Kind.REMOVAL, "Removed", was)
    note_asset(generator)


def _in_words(day: date, phase: str, figures: dict[str, float | None], comment: str) -> str:
    stated = [
        f"{label.lower()} {figures[name]:.12g} {unit}".removesuffix(" ratio")
        for name, (label, unit) in FIGURES.items()
        if figures[name] is not None
    ]
    return ", ".join(
        filter(None, [str(day), f"phase {phase}" if phase else "whole winding", *stated, comment])
    )


def _record(who: Who, generator: Generator, kind: AuditEntry.Kind, verb: str, words: str) -> None:
    audit.record(who, kind, f"{verb} an off-line result of {generator.audit_name}: {words}", generator.plant)
