"""From PyTorch to ONNX."""

import logging
import warnings

import torch
from torch import Tensor, nn


def to_onnx(module: nn.Module, example: Tensor, input_name: str) -> bytes:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # It would report that torchvision is absent.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # The exporter warns of its own deprecations.
        program = torch.onnx.export(module.eval(), (example,), input_names=[input_name], verbose=False)
    assert program is not None
    proto = program.model_proto
    graph = proto.graph
    # The exporter notes each node's source file, with its path on this machine.
    for part in (graph, *graph.node, *graph.value_info, *graph.input, *graph.output):
        del part.metadata_props[:]
    return proto.SerializeToString()
