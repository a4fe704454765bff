"""From a file's path to its sensor. With nobody to confirm a guess, the path must single one out."""

import argparse
import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from functools import cache
from typing import NamedTuple

from classifier.readers import ReadError
from classifier.readers.names import part_of, stator_phase

_WORD = r"(?<![^\W_]){}(?![^\W_])"
_PHASE = re.compile(_WORD.format(r"(ph(?:ase)?[-_ ]?[abcuvw]|l[123]|[abc])"), re.IGNORECASE)

Rule = tuple[str, int]  # A pattern of paths, and their sensor's id.


class Place(NamedTuple):
    id: int
    plant: str  # Its slug.
    generator: str
    phase: str
    position: str


def add_options(parser: argparse._ActionsContainer, settle_s: float) -> None:
    """Those that `push` and a watched folder share."""
    parser.add_argument(
        "--map",
        type=_rule,
        action="append",
        default=[],
        metavar="PATTERN=SENSOR",
        help="send the paths that fit, such as 'ch1_*=4', to that sensor's id; may repeat",
    )
    parser.add_argument(
        "--settle",
        type=_seconds,
        default=settle_s,
        metavar="S",
        help="seconds for which a file must not change (default: %(default)s)",
    )


def _rule(text: str) -> Rule:
    if match := re.fullmatch(r"(.+)=([0-9]{1,18})", text):
        return match[1], int(match[2])
    raise argparse.ArgumentTypeError("give a pattern and a sensor's id, as in 'ch1_*=4'")


def _seconds(text: str) -> float:
    if re.fullmatch(r"[0-9]{1,5}(\.[0-9]+)?", text) and float(text):
        return float(text)
    raise argparse.ArgumentTypeError("give a number of seconds above 0")


def sensor_for(path: str, places: Sequence[Place], rules: Iterable[Rule] = ()) -> int:
    for pattern, sensor_id in rules:
        if any(fnmatchcase(text.lower(), pattern.lower()) for text in (path, path.rpartition("/")[2])):
            if sensor_id not in {place.id for place in places}:
                raise ReadError(
                    f"The rule {pattern} names sensor {sensor_id}, which this feed does not have."
                )
            return sensor_id
    # The A of "x-A.txt" is a part of a record, and no phase.
    text = part[0] if (part := part_of(path)) else re.sub(r"\.\w{1,4}$", "", path)
    if len(fitting := _named(text, places)) != 1:
        raise ReadError(
            "The path does not single out a sensor. Name its generator and phase, as in G1/A/ or G1_A_, "
            "and its plant or position where those differ. Or give a rule with --map."
        )
    return fitting[0].id


def _named(text: str, places: Sequence[Place]) -> list[Place]:
    at_plant = [place for place in places if _said(place.plant).search(text)] or places
    on_generator = [place for place in at_plant if _said(place.generator).search(text)]
    if len({(place.plant, place.generator) for place in on_generator}) > 1:
        return []
    on_phase = [place for place in on_generator if _phases(text, place) == {place.phase}]
    return [place for place in on_phase if len(on_phase) == 1 or _said(place.position).search(text)]


def _phases(text: str, place: Place) -> set[str | None]:
    text = _said(place.generator).sub("/", text)
    for name in (place.plant, place.position):  # "Site B" names no phase.
        text = text if stator_phase(name) else _said(name).sub("/", text)
    return {stator_phase(word) for word in _PHASE.findall(text)}


@cache
def _said(name: str) -> re.Pattern[str]:
    """As whole words, in any case and spacing: "Unit 1" is said in "unit_1", and not in "unit10"."""
    pieces = re.findall(r"\d+|[^\W\d_]+", name)
    return re.compile(_WORD.format("[-_. ]?".join(pieces) or "(?!)"), re.IGNORECASE)
