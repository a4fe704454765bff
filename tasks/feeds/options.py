"""The options that `push` and a watched folder share."""

import argparse
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

Rule = tuple[str, int]  # A pattern of paths, and their sensor's id.


def add_options(parser: argparse._ActionsContainer, settle_s: float) -> None:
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


def mapped_sensor(path: str, rules: Iterable[Rule]) -> int | None:
    """By the first rule that fits the path or the file's name. Without one, the file must name its own."""
    texts = path.lower(), path.lower().rpartition("/")[2]
    return next(
        (pk for pattern, pk in rules if any(fnmatchcase(text, pattern.lower()) for text in texts)), None
    )
