"""A trained ageing network and its files. They hold JSON and ONNX, so opening one runs no code."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from classifier.ageing.examples import Origin
from classifier.ageing.images import SIDE, Image
from classifier.arrays import Floats
from classifier.model import STARTER_FOLDER, ModelError, damage_reported, read_files
from classifier.network.runtime import open_session

FORMAT_VERSION = 1
FILE_NAMES = ABOUT, NETWORK = "ageing.json", "ageing.onnx"
SHIPPED_FOLDER = STARTER_FOLDER / "ageing"


@dataclass(frozen=True, eq=False)
class AgeingModel:
    topology: str
    classes: tuple[str, ...]
    origin: Origin
    network: bytes  # ONNX: an image in, then the probabilities and each convolution's feature maps out.

    def probabilities(self, image: Image) -> Floats:
        """One for each of `classes`."""
        return self._run(image)[0][0]

    def stage_of(self, image: Image) -> tuple[str, float]:
        probabilities = self.probabilities(image)
        return self.classes[probabilities.argmax()], float(probabilities.max())

    def feature_maps(self, image: Image) -> list[Floats]:
        """[filter, row, phase] for each convolution, after its ReLU."""
        return [maps[0] for maps in self._run(image)[1:]]

    def to_files(self) -> dict[str, bytes]:
        about = {name: getattr(self, name) for name in ("topology", "classes", "origin")}
        return {ABOUT: json.dumps({"version": FORMAT_VERSION} | about).encode(), NETWORK: self.network}

    @classmethod
    def from_files(cls, files: Mapping[str, bytes]) -> Self:
        if missing := [name for name in FILE_NAMES if name not in files]:
            raise ModelError(
                f"This is no ageing network: it has no {' or '.join(missing)}. Make one with train_ageing."
            )
        with damage_reported("network", "Train it again."):
            about = json.loads(files[ABOUT])
            if about["version"] > FORMAT_VERSION:
                raise ModelError("A newer StatorWatch trained this network. Upgrade to use it.")
            classes = tuple(map(str, about["classes"]))
            model = cls(str(about["topology"]), classes, Origin(about["origin"]), files[NETWORK])
            blank = model.probabilities(np.zeros((SIDE, SIDE, 3), np.uint8))
            if blank.shape != (len(classes),) or not np.isfinite(blank).all():
                raise ValueError("its outputs do not match its classes")
        return model

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls.from_files(read_files(folder, FILE_NAMES))

    @cached_property
    def _session(self) -> Any:
        return open_session(self.network)

    def _run(self, image: Image) -> list[Floats]:
        return self._session.run(None, {"image": image.transpose(2, 0, 1)[None] / np.float32(255)})


@cache
def shipped_model() -> AgeingModel:
    """It has seen only simulated specimens, so its stage says nothing about a real stator."""
    return AgeingModel.load(SHIPPED_FOLDER)
