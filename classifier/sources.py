"""The seven sources of Table 1 of the 2022 paper, and the other origins that a pulse can have."""

from collections.abc import Collection
from enum import StrEnum


class Source(StrEnum):
    INV = "InV"
    IND = "InD"
    DCI = "DCI"
    SLOT = "Slot"
    CORONA = "Corona"
    TRK = "Trk"
    GAP = "Gap"


class Disturbance(StrEnum):
    NOISE = "noise"
    EXCITER = "exciter"
    CROSSTALK = "crosstalk"


SOURCES = tuple(Source)
# The paper's ANGPD sources, whose clouds stand on the noise gap.
MAIN_SOURCES = SOURCES[:5]
SYMMETRIC_SOURCES = (Source.INV, Source.IND)

UNRECOGNISED = "unrecognised"
# Every pulse belongs to one layer. The first PD_LAYERS of them are kept, and the rest are removed.
LAYERS: tuple[str, ...] = (*SOURCES, UNRECOGNISED, *Disturbance)
PD_LAYERS = len(SOURCES) + 1

NAMES = {
    Source.INV: "internal voids",
    Source.IND: "internal delamination",
    Source.DCI: "delamination at the conductor",
    Source.SLOT: "slot discharge",
    Source.CORONA: "end-winding corona",
    Source.TRK: "surface tracking",
    Source.GAP: "gap discharge",
}


def mains_among(sources: Collection[str]) -> tuple[Source, ...]:
    """In the order of MAIN_SOURCES, so a symmetric one comes first."""
    return tuple(source for source in MAIN_SOURCES if source in sources)
