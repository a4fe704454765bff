"""Guess which plant, generator or sensor a name means, and say why where a person must confirm that."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from classifier.readers import SensorHint, visits
from classifier.readers.parsing.places import name_key
from dashboard.uploads.plan import names
from dashboard.uploads.plan.fleet import Place
from dashboard.uploads.plan.naming import Naming

EMPTY = "(empty)"  # The reader's name for a cell that lacks one.
SURE_LIKENESS = 92  # A new asset's name must be this like a stored one's to be asked about.
Finder = Callable[[str, Sequence[Place]], list[Place]]


@dataclass(frozen=True)
class Guess:
    """A sure place, or else any proposal and the reason to ask."""

    place: Place | None = None
    why: str = ""
    is_exact: bool = False
    may_be_new: bool = True  # Where nothing fits, adding it may be proposed.


def by_name(text: str, among: list[Place], find: Finder) -> Guess:
    if len(found := find(text, among)) == 1:
        return Guess(found[0], is_exact=bool(names.exactly(text, among)))
    if text == EMPTY:
        return Guess(why="These rows leave the name empty.")
    if like := next(iter(found), None) or names.most_like(text, among):
        return Guess(like, "This is the nearest name.")
    return Guess(why="Nothing of this name is known.")


def of_asset(text: str, among: list[Place], find: Finder, beside: Sequence[SensorHint]) -> Guess:
    """A name in a list of assets is new, unless it may be a stored one that the list does not have."""
    if text == EMPTY or names.exactly(text, among):
        return by_name(text, among, find)
    said = {name_key(name) for hint in beside for name in (hint.plant, hint.generator) if name}
    unlisted = [each for each in among if each.pk and name_key(each.name) not in said]
    like = next(iter(find(text, unlisted)), None) or names.most_like(text, unlisted, SURE_LIKENESS)
    return Guess(like, "It may be this one, under another name." if like else "")


def of_asset_sensor(text: str | None, phase: str | None, sensors: list[Place], labels: int) -> Guess:
    """`labels` is how many sensors' names the file has for this phase."""
    on_phase = [each for each in sensors if each.phase == phase]
    same = [each for each in on_phase if name_key(each.name) == name_key(text or "")]
    # A phase's only sensor is the same one, whether or not both sides have named it.
    is_only = len(on_phase) == 1 == labels and not (text and on_phase[0].name)
    if same or is_only:
        return Guess((same or on_phase)[0], is_exact=True)
    return Guess(why="" if phase else "The sensor has no phase.")


def of_sensor(
    text: str | None, phase: str | None, naming: Naming, sensors: list[Place], labels: int
) -> Guess:
    among = [each for each in sensors if each.phase == phase] if phase else sensors
    named = (names.sensors_named if phase else names.exactly)(text, among) if text else among
    found = _narrowed(named, naming, not text, labels)
    if len(found) == 1:
        return Guess(found[0], is_exact=not text or bool(names.exactly(text, found)))
    if found:
        first = next((each for each in found if each.role == "winding"), found[0])
        why = f"It does not say which {'sensor' if phase else 'phase'} it is for."
        return Guess(first if phase else None, why, may_be_new=False)
    if not text:
        return Guess(why="No such sensor is known.")
    return _on_phase(text, among, labels) if phase else _without_phase(text, sensors)


def _narrowed(found: list[Place], naming: Naming, is_unnamed: bool, labels: int) -> list[Place]:
    """Let the role and the chosen sensor settle what the names leave open."""
    chosen = naming.chosen if found and naming.chosen and naming.chosen.parent is found[0].parent else None
    if chosen:
        found = [each for each in found if each.phase == chosen.phase] or found
    if (
        naming.role and is_unnamed and len({each.phase for each in found}) == 1
    ):  # A role never picks the phase.
        unstated = [each for each in found if not each.stated_role and labels == 1]
        found = [each for each in found if each.role == naming.role] or unstated
    return [each for each in found if chosen and each.name == chosen.name] or found


def _on_phase(text: str, among: list[Place], labels: int) -> Guess:
    if len(among) == 1 and not among[0].name and visits.role(text) in (None, among[0].role):
        is_first = names.sensor_number(text) in (None, 1) and not name_key(text)[-1:].strip("1").isdecimal()
        if is_first or labels == 1:
            return Guess(
                among[0], "" if is_first and labels == 1 else "The phase has one sensor, with no name."
            )
    like = names.most_like(text, among)
    return Guess(like, "This is the nearest name." if like else "No such sensor is known.")


def _without_phase(text: str, sensors: list[Place]) -> Guess:
    """Couplers 1, 2 and 3 are most likely on phases A, B and C."""
    likely = names.phase_named(str(names.sensor_number(text) or name_key(text)[:1]))
    on_phase = [each for each in sensors if each.phase == likely]
    return Guess(on_phase[0] if len(on_phase) == 1 else None, "No sensor has this name.")
