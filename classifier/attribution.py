"""Whose pulses each part of a pattern holds, given the verdict."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from classifier.arrays import Floats, Ints, Mask
from classifier.canonical import COLUMNS, ROWS, Canonical, share_of_mask
from classifier.network.grid import CELL_OF_PIXEL
from classifier.sources import (
    LAYERS,
    MAIN_SOURCES,
    PD_LAYERS,
    SYMMETRIC_SOURCES,
    UNRECOGNISED,
    Disturbance,
    Source,
    mains_among,
)

_NOISE = LAYERS.index(Disturbance.NOISE)
_EVERY_PIXEL = np.arange(ROWS * COLUMNS)


@dataclass(frozen=True, eq=False)
class Attribution:
    shares: Floats  # [layer, place]. Only the named sources, or unrecognised activity, have any PD.
    place_of_pixel: Ints

    def of_cells(self, canonical: Canonical, layer: str) -> Floats:
        """The layer's share of each measured cell."""
        return self.shares[LAYERS.index(layer)][self.place_of_pixel][canonical.cell_pixel]

    def layer_counts(self, canonical: Canonical) -> Floats:
        return self.shares[:, self.place_of_pixel].reshape(-1, ROWS, COLUMNS) * canonical.counts


def from_network(shares: Floats, sources: Sequence[Source], unrecognised: bool) -> Attribution:
    """Hand the share of each source that was not named to the one that was named in its place."""
    routes = np.eye(len(LAYERS), dtype=np.float32)
    routes[:, :PD_LAYERS] = 0
    for index, layer in enumerate(LAYERS[:PD_LAYERS]):
        routes[LAYERS.index(UNRECOGNISED if unrecognised else _heir(layer, sources)), index] = 1
    return Attribution(routes @ shares, CELL_OF_PIXEL)


def from_cascade(canonical: Canonical, masks: Mapping[Source, Mask]) -> Attribution:
    shares = np.zeros((len(LAYERS), ROWS * COLUMNS), np.float32)
    for source, mask in masks.items():
        shares[LAYERS.index(source)] = share_of_mask(canonical, mask).ravel()
    shares[_NOISE] = (1 - shares.sum(axis=0)).clip(0)
    return Attribution(shares, _EVERY_PIXEL)


def _heir(layer: str, sources: Sequence[Source]) -> str:
    if layer in sources:
        return layer
    if layer == UNRECOGNISED and sources:
        return sources[0]
    mains = mains_among(sources)
    if layer in MAIN_SOURCES and mains:
        # Of two main sources, the symmetric one comes first.
        return mains[0] if layer in SYMMETRIC_SOURCES else mains[-1]
    return Disturbance.NOISE
