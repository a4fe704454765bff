"""A trained model and its files. They hold arrays, JSON and ONNX, so opening one runs no code."""

import io
import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np

from classifier.cascade import Cascade
from classifier.fusion import Fusion
from classifier.network import Network

FORMAT_VERSION = 1
FILE_NAMES = ("model.json", "cascade.npz", "trunk.onnx", "heads.npz")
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

    def to_files(self) -> dict[str, bytes]:
        about = {"version": FORMAT_VERSION, "name": self.name, "trained_on": self.trained_on}
        heads = {"head": self.network.head, "fusion": self.fusion.weights}
        contents = (
            json.dumps(about, indent=2).encode() + b"\n",
            _npz(self.cascade.to_arrays()),
            self.network.trunk,
            _npz(heads),
        )
        return dict(zip(FILE_NAMES, contents, strict=True))

    @classmethod
    def from_files(cls, files: Mapping[str, bytes]) -> Self:
        if missing := [name for name in FILE_NAMES if name not in files]:
            raise ModelError(
                f"This is not a whole model: it has no {', '.join(missing)}. Export or train it again."
            )
        try:
            about = json.loads(files["model.json"])
            if about["version"] > FORMAT_VERSION:
                raise ModelError("A newer StatorWatch trained this model. Upgrade to use it.")
            heads = np.load(io.BytesIO(files["heads.npz"]))
            cascade = Cascade.from_arrays(np.load(io.BytesIO(files["cascade.npz"])))
            network = Network(files["trunk.onnx"], heads["head"])
            model = cls(
                str(about["name"]), str(about["trained_on"]), cascade, network, Fusion(heads["fusion"])
            )
            network.check()
        except ModelError:
            raise
        except Exception as error:  # JSON, NumPy, zipfile and ONNX Runtime share no narrower base.
            raise ModelError(f"The model's files are damaged ({error}). Export or train it again.") from error
        return model

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in self.to_files().items():
            (folder / name).write_bytes(content)

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls.from_files(
            {name: (folder / name).read_bytes() for name in FILE_NAMES if (folder / name).is_file()}
        )


@cache
def starter_model() -> Model:
    """The shipped model, which has seen only simulated patterns."""
    return Model.load(STARTER_FOLDER)


def _npz(arrays: Mapping[str, Any]) -> bytes:
    stored = io.BytesIO()
    np.savez(stored, **arrays)
    return stored.getvalue()
