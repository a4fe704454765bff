"""Propose work for a generator's next outage, and take it from proposed to done."""

from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from dashboard.fleet.models import Generator, MaintenanceEvent, note_asset
from dashboard.health.condition import GeneratorCondition
from dashboard.health.findings import Kind
from dashboard.health.mechanisms import LORE
from dashboard.health.models import WorkItem
from dashboard.health.repairs import TOLD_DAYS
from dashboard.health.signing import name_of
from dashboard.site import audit
from dashboard.site.models import Token, Who

State = WorkItem.State
# By the state that a person sets, those that it may come from.
MOVES = {
    State.ACCEPTED: (State.PROPOSED, State.DECLINED),
    State.DECLINED: WorkItem.OPEN,
    State.DONE: WorkItem.OPEN,
}


class Proposal(NamedTuple):
    topic: str
    title: str
    kind: str
    phase: str
    grade: int


def _proposals(condition: GeneratorCondition) -> Iterator[Proposal]:
    for each in condition.mechanisms:
        for phase in each.phases if each.needs_work else ():
            lore = LORE[each.cause]
            title = lore.work.format(place=f"phase {phase}" if phase else "the winding")
            yield Proposal(f"{each.cause} {phase}", title, lore.work_kind, phase, each.grade)
    is_inspected = condition.signed and condition.signed.found and not condition.signed.lapse
    for row in () if is_inspected else condition.assessments:
        for finding in (each for each in row.findings if each["outage_work"]):
            topic = f"{'source' if finding['kind'] == Kind.SOURCE else 'inspect'} {row.sensor.phase}"
            kind = MaintenanceEvent.Kind.INSPECTION
            yield Proposal(topic, finding["outage_work"], kind, row.sensor.phase, finding["grade"])


def propose(generator: Generator, condition: GeneratorCondition) -> None:
    """Bring StatorWatch's own proposals into step with the findings. Call it with the generator locked."""
    wanted: dict[str, Proposal] = {}
    for each in _proposals(condition):
        wanted.setdefault(each.topic, each)
    items = list(generator.work_items.exclude(topic="").select_related("event"))
    ended = generator.work_items.filter(pk__in=[each.pk for each in items if each.topic not in wanted])
    if any(each.topic not in wanted for each in items):
        ended.filter(state=State.PROPOSED).delete()
        ended.exclude(state=State.ACCEPTED).update(topic="")  # So that it can be proposed if it comes back.
    for topic, proposal in wanted.items():
        own = [each for each in items if each.topic == topic]
        changes = {"title": proposal.title[:300], "grade": proposal.grade}
        if not any(_covers(each, proposal, condition) for each in own):
            WorkItem.objects.create(generator=generator, **proposal._asdict() | changes)
        for item in own:
            if item.state == State.PROPOSED and not changes.items() <= vars(item).items():
                WorkItem.objects.filter(pk=item.pk).update(**changes)


def _covers(item: WorkItem, proposal: Proposal, condition: GeneratorCondition) -> bool:
    """What was declined or done comes up again if the grade gets worse, or the repair has failed."""
    verdict = condition.verdict_on(item.event) if item.event else None
    has_failed = verdict is not None and verdict["kind"] == Kind.REPAIR_NOT_EFFECTIVE
    is_undone = item.state == State.DONE and not item.event  # Its record was removed.
    return item.is_open or (item.grade >= proposal.grade and not (has_failed or is_undone))


@transaction.atomic
def add(new: WorkItem, by: Who) -> WorkItem:
    """Store a person's proposal. The same one sent twice is stored once."""
    generator = Generator.objects.select_for_update(no_key=True).get(pk=new.generator_id)
    same = generator.work_items.filter(title=new.title, phase=new.phase, state__in=WorkItem.OPEN).first()
    if same is None:
        new.proposed_by = name_of(by)
        new.save()
    return same or new


@transaction.atomic
def decide(
    item: WorkItem, state: str, by: Who, note: str = "", day: date | None = None, kind: str = ""
) -> None:
    """Accept or decline an item, or record it as maintenance of `kind` on `day`. Raises `ValidationError`."""
    generator = Generator.objects.select_for_update(no_key=True).get(pk=item.generator_id)
    if not WorkItem.objects.filter(pk=item.pk).exists():
        raise ValidationError("The measurements no longer call for this work, so it was withdrawn.")
    audit.watch(item)
    item.refresh_from_db()
    if item.state == state:
        return
    if item.state not in MOVES[State(state)]:
        raise ValidationError(f"This work is {item.state} already.")
    item.state, item.decided_by, item.note = state, name_of(by), note or item.note
    if state == State.DONE:
        today = timezone.now().astimezone(generator.plant.zone).date()
        if day and day > today:
            raise ValidationError("Work cannot be done on a day that has not come.")
        if day and (today - day).days > TOLD_DAYS:
            raise ValidationError("That is over two years ago. Record such work as maintenance instead.")
        item.kind, user_id = kind or item.kind, None if isinstance(by, Token) else by.pk
        text = "\n".join(filter(None, [item.title, item.note]))
        item.event = generator.events.create(
            date=day or today, kind=item.kind, phase=item.phase, note=text, user_id=user_id
        )
        note_asset(item.event)
    item.save()
