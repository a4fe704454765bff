"""Plan the records that go whole to one place: patterns and attachments."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from classifier.readers import AmbiguousError, File, Kind, ReadError, SensorHint, names
from dashboard.fleet.models import Sensor
from dashboard.uploads.models import BatchLine
from dashboard.uploads.plan.choices import Answers, Choice, reading_choice
from dashboard.uploads.plan.fleet import Fleet, differing_level
from dashboard.uploads.plan.matching import Match, Matcher, Naming
from dashboard.uploads.receiving import MANIFEST
from dashboard.uploads.sending import Sending
from dashboard.uploads.validation import UNPLACED


@dataclass
class FilePlan:
    line: BatchLine
    sending: Sending
    match: Match
    date_order: Choice | None = None
    moment: datetime | None = None  # As far as it is known before the file is read.

    @property
    def choices(self) -> list[Choice]:
        return [*self.match.choices, *filter(None, [self.date_order])]


def naming_of(line: BatchLine, sending: Sending, fleet: Fleet, stated: SensorHint) -> Naming:
    """Return what a file's manifest, name and folders say, with what it has `stated` above its table."""
    chosen = fleet.place_of(sending.sensor) if sending.sensor else None
    by_path, words, clash = fleet.named_by_path(line.name, chosen and chosen.plant)
    listed = SensorHint(**line.manifest[0]["sensor_hint"]) if line.manifest else SensorHint()
    clash = clash or differing_level(stated, by_path)
    if listed.sensor:  # That is complete, and a guess from the name could only contradict it.
        stated = by_path = SensorHint()
    clash = "" if not clash or listed.sensor or getattr(listed, clash) else clash
    folder = File(line.name, b"").path.parent
    scope = line.name if clash or sending.alone else f"{folder}/" if folder.name else "these files"
    return Naming(listed, stated | by_path, words, clash, None, scope, chosen, sending.force_sensor)


def plan_files(sent: Sequence[tuple[BatchLine, Sending]], matcher: Matcher) -> list[FilePlan]:
    namings = []
    for line, sending in sent:
        naming = naming_of(line, sending, matcher.fleet, SensorHint(**line.stated))
        namings.append((replace(naming, needs_sensor=line.kind == Kind.MEASUREMENT), 1))
    return [FilePlan(*each, match) for each, match in zip(sent, matcher.match_all(namings), strict=True)]


def sensor_of_channel(hint: SensorHint, chosen: Sensor) -> Sensor:
    """Return the sensor that a channel names, beside the one under which its file is stored."""
    if hint == SensorHint():
        return chosen
    fleet = Fleet([chosen.plant.pk])  # The sender had access there.
    naming = Naming(hint, chosen=fleet.place_of(chosen), scope="the channel")
    [match] = Matcher(fleet, Answers({}, fleet.plant_ids), list).match_all([(naming, 1)])
    if not match.clear_place:
        named = ", ".join(f"{level} {name[:100]}" for level, name in vars(hint).items() if name)
        cure = "Add it if it is new, then choose the sensor."
        raise ReadError(f"The file is for {named}, which does not single out a sensor. {cure}", UNPLACED)
    return Sensor.objects.with_plant().get(pk=match.clear_place.pk or 0)


def add_times(plans: Sequence[FilePlan], matcher: Matcher) -> None:
    """Find the times in manifests and names, for a person to see. Ask once for the order of unclear dates."""
    for plan in plans:
        listed = (entry.measured_at for entry in MANIFEST.validate_python(plan.line.manifest))
        plan.moment = plan.sending.measured_at if plan.sending.alone else None
        try:
            plan.moment = plan.moment or next(filter(None, listed), None) or _in_name(plan)
        except AmbiguousError:
            plan.date_order = reading_choice("date_order", "file names", matcher.answers)
            if order := plan.date_order.value:
                plan.sending = replace(plan.sending, options={**plan.sending.options, "date_order": order})
                plan.moment = _in_name(plan)


def _in_name(plan: FilePlan) -> datetime | None:
    return names.measured_in(plan.line.name, plan.sending.options_at(plan.sending.sensor))
