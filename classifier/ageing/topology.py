"""Networks in the notation of the paper's Table 1, such as "64-Mp-128-Mp, 5×5, 1024-512-4"."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import Self

from classifier.ageing.images import SIDE
from classifier.model import ModelError
from classifier.readers.errors import quoted

PAPER = "64-Mp-128-Mp, 5×5, 1024-512-4"
DEFAULT = "Ap-16-Bn-Mp-32-Bn-Mp-48-Bn-Mp-64-Bn-Mp, 3×3, Dout(0.3)-4"
MOST_WEIGHTS = 300_000_000  # An ONNX file holds 2 GB.
MOST_LAYERS, MOST_FILTERS, LARGEST_KERNEL = 40, 1024, 15


class Kind(StrEnum):
    CONVOLUTION = "Conv"
    DENSE = "FC"
    DROPOUT = "Dout"
    MAX_POOL = "Mp"
    # Table 1 has none of these three.
    AVERAGE_POOL = "Ap"
    GLOBAL_POOL = "Gp"
    BATCH_NORM = "Bn"


_PLAIN = {
    kind.lower(): kind for kind in (Kind.MAX_POOL, Kind.AVERAGE_POOL, Kind.GLOBAL_POOL, Kind.BATCH_NORM)
}


@dataclass(frozen=True)
class Layer:
    kind: Kind
    inputs: int  # Channels, or the values that a dense layer reads.
    outputs: int
    side: int = 1  # Of its feature maps.
    kernel: int = 1
    rate: float = 0.0

    @property
    def weights(self) -> int:
        if self.kind in (Kind.CONVOLUTION, Kind.DENSE):
            return (self.inputs * self.kernel**2 + 1) * self.outputs
        return 2 * self.outputs if self.kind == Kind.BATCH_NORM else 0

    def __str__(self) -> str:
        if self.kind == Kind.DROPOUT:
            return f"Dout({self.rate:g})"
        return str(self.outputs if self.kind in (Kind.CONVOLUTION, Kind.DENSE) else self.kind)


@dataclass(frozen=True)
class Topology:
    features: tuple[Layer, ...]
    dense: tuple[Layer, ...]

    @classmethod
    def parse(cls, text: str) -> Self:
        """Take the table's three columns, with commas or tabs between them. One kernel serves every layer."""
        columns = [
            re.split("[-–]", each) for each in re.split("[,\t]", text.strip().lower().replace(" ", ""))
        ]
        if len(columns) != 3 or sum(map(len, columns)) > MOST_LAYERS:
            raise ModelError(
                f"A topology is its convolutions, kernels and dense layers, {MOST_LAYERS} entries at most. "
                f"Write it like this: {PAPER}"
            )
        features = tuple(_features(columns[0], _kernels(columns[1], sum(map(_is_size, columns[0])))))
        topology = cls(features, tuple(_dense(columns[2], features[-1].outputs * features[-1].side ** 2)))
        topology.check_weights(MOST_WEIGHTS)
        return topology

    @property
    def weights(self) -> int:
        return sum(layer.weights for layer in (*self.features, *self.dense))

    @property
    def outputs(self) -> int:
        return self.dense[-1].outputs

    @property
    def convolutions(self) -> list[Layer]:
        return [layer for layer in self.features if layer.kind == Kind.CONVOLUTION]

    def check_weights(self, most: int) -> None:
        if self.weights > most:
            raise ModelError(
                f"This topology has {self.weights:,} weights, and the limit is {most:,}. "
                "Add an Mp, or make the first dense layer smaller."
            )

    def __str__(self) -> str:
        kernels = [f"{layer.kernel}×{layer.kernel}" for layer in self.convolutions]
        columns = self.features, kernels[:1] if len(set(kernels)) == 1 else kernels, self.dense
        return ", ".join("-".join(map(str, column)) for column in columns)


def _is_size(word: str) -> bool:
    return bool(re.fullmatch("[1-9][0-9]{0,5}", word))


def _kernels(words: list[str], convolutions: int) -> list[int]:
    sizes = [int(found[1]) if (found := re.fullmatch(r"([0-9]{1,2})[x×]\1", word)) else 0 for word in words]
    if not all(size % 2 and size <= LARGEST_KERNEL for size in sizes):
        raise ModelError(f"Write each kernel as an odd square up to {LARGEST_KERNEL}, such as 3×3 or 5x5.")
    if not convolutions or len(sizes) not in (1, convolutions):
        raise ModelError(
            f"There are {convolutions} convolutions and {len(sizes)} kernels. "
            "Give at least one convolution, and one kernel for all or one for each."
        )
    return sizes * (convolutions // len(sizes))


def _features(words: list[str], kernels: list[int]) -> Iterator[Layer]:
    channels, side, kernel = 3, SIDE, iter(kernels)
    for word in words:
        if _is_size(word) and int(word) <= MOST_FILTERS:
            yield Layer(Kind.CONVOLUTION, channels, int(word), side, next(kernel))
            channels = int(word)
        elif kind := _PLAIN.get(word):
            if side == 1:
                raise ModelError(f"The feature maps are down to one pixel before the last {kind}. Remove it.")
            side = {Kind.BATCH_NORM: side, Kind.GLOBAL_POOL: 1}.get(kind, side // 2)
            yield Layer(kind, channels, channels, side)
        else:
            rate = _rate(word, f"1 to {MOST_FILTERS} filters, Mp, Ap, Gp, Bn")
            yield Layer(Kind.DROPOUT, channels, channels, side, rate=rate)


def _dense(words: list[str], width: int) -> Iterator[Layer]:
    if not _is_size(words[-1]):
        raise ModelError("A topology ends with the number of classes, such as 1024-512-4.")
    for word in words:
        if _is_size(word):
            yield Layer(Kind.DENSE, width, int(word))
            width = int(word)
        else:
            yield Layer(Kind.DROPOUT, width, width, rate=_rate(word, "a number of neurons"))


def _rate(word: str, others: str) -> float:
    if not (found := re.fullmatch(r"dout\((0?\.[0-9]{1,4})\)", word)):
        raise ModelError(f"{quoted(word)} is no layer. Write {others}, or a dropout such as Dout(0.25).")
    return float(found[1])
