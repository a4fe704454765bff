"""The convolutional source separator: what is in a pattern, and whose pulses each cell holds."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from classifier.arrays import Floats, pack, unpack
from classifier.canonical import COLUMNS, ROWS
from classifier.findings import FINDINGS, STATES, Finding, probabilities
from classifier.images import capped, rolled
from classifier.network.grid import GRID_COLUMNS, GRID_ROWS, to_grid
from classifier.network.runtime import open_session
from classifier.sources import LAYERS

FILE_NAMES = ("trunk.onnx", "head.npz", "checkpoint.npz")
SECTORS = 16  # Of a half-cycle.
PLACES = len(LAYERS) * SECTORS
# A close call depends on how the clouds fall on the grid, so it gets two more looks, turned 10° each way.
SURE, TURN = 0.97, 7


@dataclass(frozen=True, eq=False)
class Separation:
    embedding: Floats
    logits: Floats  # One a finding.
    shares: Floats  # [layer, grid cell]. Each cell's shares add up to 1.


@dataclass(frozen=True, eq=False)
class Network:
    """The head is a plain array over the trunk's embedding, so it can be retrained without PyTorch."""

    trunk: bytes  # ONNX.
    head: Floats  # [embedding + 1, finding]; the last row is the bias.
    checkpoint: bytes  # The trunk's weights as arrays, for training it further.

    def to_files(self) -> dict[str, bytes]:
        return dict(zip(FILE_NAMES, (self.trunk, pack({"head": self.head}), self.checkpoint), strict=True))

    @classmethod
    def from_files(cls, files: Mapping[str, bytes]) -> Self:
        trunk, head, checkpoint = (files[name] for name in FILE_NAMES)
        return cls(trunk, unpack(head)["head"], checkpoint)

    @cached_property
    def _session(self) -> Any:
        return open_session(self.trunk)

    def separate(self, counts: Floats, look_again: bool = True) -> Separation:
        grid = to_grid(counts)
        learnt, shares = self._run(grid)
        places = _where_layers_lie(shares, grid)
        if look_again and _in_doubt(self.logits(np.concatenate([learnt, places]))):
            looks = [self._run(to_grid(rolled(counts, turn)))[0] for turn in (TURN, -TURN)]
            learnt = np.mean([learnt, *looks], axis=0)
        embedding = np.concatenate([learnt, places])
        return Separation(embedding, self.logits(embedding), shares.reshape(len(shares), -1))

    def _run(self, grid: Floats) -> tuple[Floats, Floats]:
        [learnt], [shares] = self._session.run(None, {"counts": grid[None, None]})
        return learnt, shares

    def logits(self, embeddings: Floats) -> Floats:
        return embeddings @ self.head[:-1] + self.head[-1]

    def check(self) -> None:
        """Raise if the trunk cannot run, or if it and the head do not give what the pipeline needs."""
        separation = self.separate(np.zeros((ROWS, COLUMNS), np.float32))
        shapes = separation.logits.shape, separation.shares.shape
        needed = (FINDINGS,), (len(LAYERS), GRID_ROWS * GRID_COLUMNS)
        if shapes != needed or not np.isfinite(separation.logits).all():
            raise ValueError("the network's outputs are not those of a separator")


def _in_doubt(logits: Floats) -> bool:
    chances = probabilities(logits)
    floating = chances[[Finding.TRACKING, Finding.GAP]]
    return bool(chances[:STATES].max() * np.maximum(floating, 1 - floating).prod() < SURE)


def _where_layers_lie(shares: Floats, grid: Floats) -> Floats:
    """How many cells each layer fills in each sector of the half-cycle.

    A source can lie at any phase, so the trunk forgets where. A site's own interference keeps its place, and
    with this a head can learn that place from labels.
    """
    by_column = np.einsum("lrc,rc->lc", shares, capped(grid, 1))
    return 0.4 * np.log1p(by_column.reshape(len(shares), 2, SECTORS, -1).sum(axis=(1, 3))).ravel()
