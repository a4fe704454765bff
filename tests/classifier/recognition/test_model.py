import io
import json
import subprocess
import sys

import numpy as np
import pytest

from classifier.arrays import pack
from classifier.model import STARTER_FOLDER, Model, ModelError, starter_model


def test_a_model_survives_its_files():
    model, counts = starter_model(), np.random.default_rng(0).poisson(0.2, (128, 256)).astype(np.float32)
    copy = Model.from_files(model.to_files())
    assert np.array_equal(copy.network.separate(counts).logits, model.network.separate(counts).logits)
    assert np.array_equal(copy.fusion.weights, model.fusion.weights)
    assert copy.cascade.thresholds == model.cascade.thresholds


def test_the_shipped_weights_are_under_5_mb():
    assert sum(path.stat().st_size for path in STARTER_FOLDER.rglob("*") if path.is_file()) < 5_000_000


def pickled():
    stored = io.BytesIO()
    np.savez(stored, head=np.array([{}], object))
    return stored.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("trunk.onnx", None, "has no trunk.onnx"),
        ("trunk.onnx", b"not a network", "damaged"),
        ("cascade.npz", b"", "damaged"),
        ("head.npz", pickled(), "damaged"),
        ("head.npz", pack({"head": np.zeros((129, 3))}), "damaged"),
        ("model.json", json.dumps({"version": 99}).encode(), "newer StatorWatch"),
    ],
    ids=["missing", "trunk", "cascade", "pickle", "shape", "newer"],
)
def test_bad_files_are_refused_with_the_cause(name, content, message):
    files = {
        key: value
        for key, value in (starter_model().to_files() | {name: content}).items()
        if value is not None
    }
    with pytest.raises(ModelError, match=message):
        Model.from_files(files)


def test_telemetry_is_off_before_onnx_runtime_is_imported():
    script = """
import os, sys
os.environ.pop("ORT_DISABLE_TELEMETRY", None)
class Watch:
    def find_spec(self, name, *rest):
        if name == "onnxruntime":
            print(os.environ.get("ORT_DISABLE_TELEMETRY"))
sys.meta_path.insert(0, Watch())
import classifier.pipeline
classifier.pipeline.starter_model()
"""
    run = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, cwd=STARTER_FOLDER.parents[1]
    )
    assert run.stdout == "1\n"
