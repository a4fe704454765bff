"""The one place that imports ONNX Runtime."""

import os
from typing import Any


def open_session(model: bytes) -> Any:
    """A session on one thread: workers run side by side, one a core."""
    # Without this, the import starts reporting usage to Microsoft.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
