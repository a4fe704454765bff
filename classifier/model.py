"""A trained model and its files. They hold arrays, JSON and ONNX, so opening one runs no code."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np

from classifier.arrays import pack, unpack
from classifier.cascade import Cascade
from classifier.findings import FINDINGS
from classifier.fusion import Fusion
from classifier.network import FILE_NAMES as NETWORK_FILE_NAMES
from classifier.network import Network

FORMAT_VERSION = 1
FILE_NAMES = ("model.json", "cascade.npz", *NETWORK_FILE_NAMES)
STARTER_FOLDER = Path(__file__).parent / "weights"


class ModelError(ValueError):
    """The files are not a model that this version can use."""


@dataclass(frozen=True, eq=False)
class Model:
    name: str
    trained_on: str  # A sentence for wherever the model's scores are shown.
    cascade: Cascade
    network: Network
    fusion: Fusion
    generators: tuple[str, ...] = ()  # Whose labels trained it, or a model that it started from.

    def to_files(self) -> dict[str, bytes]:
        about = {
            "version": FORMAT_VERSION,
            "name": self.name,
            "trained_on": self.trained_on,
            "generators": self.generators,
            "fusion": self.fusion.weights.tolist(),
        }
        return {
            "model.json": json.dumps(about).encode(),
            "cascade.npz": pack(self.cascade.to_arrays()),
            **self.network.to_files(),
        }

    @classmethod
    def from_files(cls, files: Mapping[str, bytes]) -> Self:
        if missing := [name for name in FILE_NAMES if name not in files]:
            raise ModelError(
                f"This is not a whole model: it has no {', '.join(missing)}. Export or train it again."
            )
        with damage_reported("model", "Export or train it again."):
            about = json.loads(files["model.json"])
            if about["version"] > FORMAT_VERSION:
                raise ModelError("A newer StatorWatch trained this model. Upgrade to use it.")
            model = cls(
                name=str(about["name"]),
                trained_on=str(about["trained_on"]),
                cascade=Cascade.from_arrays(unpack(files["cascade.npz"])),
                network=Network.from_files(files),
                fusion=Fusion(np.reshape(about["fusion"], (3, FINDINGS))),
                generators=tuple(map(str, about["generators"])),
            )
            model.network.check()
        return model

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls.from_files(read_files(folder))


@contextmanager
def damage_reported(what: str, cure: str) -> Iterator[None]:
    try:
        yield
    except ModelError:
        raise
    except Exception as error:  # JSON, NumPy, zipfile and ONNX Runtime share no narrower base.
        raise ModelError(f"The {what}'s files are damaged ({error}). {cure}") from error


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)


def read_files(folder: Path, names: Iterable[str] = FILE_NAMES) -> dict[str, bytes]:
    return {name: (folder / name).read_bytes() for name in names if (folder / name).is_file()}


@cache
def starter_model() -> Model:
    """The shipped model, which has seen only simulated patterns."""
    return Model.load(STARTER_FOLDER)
