"""The paper's four classes."""

from collections.abc import Iterable
from enum import StrEnum


class Stage(StrEnum):
    START = "start"
    MIDDLE = "middle"
    END = "end"
    NOISE = "noise"


def in_order(names: Iterable[str]) -> tuple[str, ...]:
    """The paper's stages first, then any classes of the user's own."""
    present, known = set(names), [stage.value for stage in Stage]
    return (*(name for name in known if name in present), *sorted(present.difference(known)))
