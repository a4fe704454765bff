"""Trains the separator with PyTorch, on a GPU if there is one, and exports it."""

import logging
import warnings
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from classifier.findings import STATES
from classifier.network import Network
from classifier.network.architecture import Separator, Trunk
from classifier.network.examples import NO_LAYER, Examples
from classifier.network.grid import GRID_COLUMNS, GRID_ROWS

BATCH = 512
LEARNING_RATE, WEIGHT_DECAY, WARM_UP_SHARE = 4e-3, 0.05, 0.04
LAYER_LOSS_WEIGHT = 2.0
MOST_ROLL = 2  # Grid columns.

logger = logging.getLogger(__name__)


def train(examples: Examples, steps: int, seed: int, batch: int = BATCH) -> Separator:
    torch.manual_seed(seed)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    separator = Separator().to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    tensors = [
        torch.from_numpy(array).to(device) for array in (examples.counts, examples.layers, examples.findings)
    ]
    rate = torch.tensor(0.0, device=device)
    optimiser = torch.optim.AdamW(
        separator.parameters(),
        rate,
        (0.9, 0.98),
        weight_decay=WEIGHT_DECAY,
        fused=True,
        capturable=device.type == "cuda",
    )
    running_loss = torch.zeros((), device=device)

    def step() -> None:
        counts, layers, findings = _batch(tensors, batch)
        with torch.autocast(device.type, torch.bfloat16, cache_enabled=False):
            logits, layer_logits = separator(counts)
        loss = _findings_loss(logits.float(), findings) + LAYER_LOSS_WEIGHT * _layer_loss(
            layer_logits, layers
        )
        loss.backward()
        nn.utils.clip_grad_norm_(separator.parameters(), 2.0)
        optimiser.step()
        optimiser.zero_grad()
        running_loss.lerp_(loss.detach(), 0.02)

    run_step = _as_graph(step) if device.type == "cuda" else step
    for done in range(steps):
        rate.fill_(LEARNING_RATE * np.interp((done + 0.5) / steps, (0, WARM_UP_SHARE, 1), (0, 1, 0)))
        run_step()
        if (done + 1) % max(steps // 20, 1) == 0:
            logger.info("Step %d of %d: loss %.3f", done + 1, steps, running_loss.item())
    return separator.cpu().eval()


def export(separator: Separator) -> Network:
    example = torch.zeros(1, 1, GRID_ROWS, GRID_COLUMNS)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # The exporter warns of its own deprecations.
        program = torch.onnx.export(
            _Shares(separator.trunk).eval(), (example,), input_names=["counts"], verbose=False
        )
    assert program is not None
    proto = program.model_proto
    # The exporter notes each node's source file, with its path on this machine.
    for part in (
        proto.graph,
        *proto.graph.node,
        *proto.graph.value_info,
        *proto.graph.input,
        *proto.graph.output,
    ):
        del part.metadata_props[:]
    head = torch.cat([separator.head.weight.T, separator.head.bias[None]]).detach().numpy()
    return Network(proto.SerializeToString(), head)


class _Shares(nn.Module):
    def __init__(self, trunk: Trunk) -> None:
        super().__init__()
        self.trunk = trunk

    def forward(self, counts: Tensor) -> tuple[Tensor, Tensor]:
        embedding, layers = self.trunk(counts)
        # Softmax over a leading axis is slow in ONNX Runtime; these steps are not.
        odds = layers.clamp(-40, 40).exp()
        return embedding, odds / odds.sum(1, keepdim=True)


def _batch(tensors: list[Tensor], size: int) -> tuple[Tensor, Tensor, Tensor]:
    """Random examples, each turned a little in phase."""
    counts, layers, findings = tensors
    device = counts.device
    chosen = torch.randint(len(counts), (size,), device=device)
    roll = torch.randint(-MOST_ROLL, MOST_ROLL + 1, (size, 1, 1), device=device)
    columns = ((torch.arange(GRID_COLUMNS, device=device) + roll) % GRID_COLUMNS).expand(-1, GRID_ROWS, -1)
    return (
        counts[chosen].gather(2, columns)[:, None].float(),
        layers[chosen].gather(2, columns).long(),
        findings[chosen],
    )


def _findings_loss(logits: Tensor, findings: Tensor) -> Tensor:
    answers = findings.nan_to_num()
    states = functional.cross_entropy(logits[:, :STATES], answers[:, :STATES])
    known = ~findings[:, STATES:].isnan()
    rest = functional.binary_cross_entropy_with_logits(
        logits[:, STATES:], answers[:, STATES:], reduction="none"
    )
    return states + (rest * known).sum(1).mean()


def _layer_loss(logits: Tensor, layers: Tensor) -> Tensor:
    known = layers != NO_LAYER
    losses = -logits.float().log_softmax(1).gather(1, (layers * known)[:, None])[:, 0] * known
    return (losses.sum((1, 2)) / known.sum((1, 2)).clamp(min=1)).mean()


def _as_graph(step: Callable[[], None]) -> Callable[[], None]:
    """Record the step once. The network is so small that launching its kernels one by one would dominate."""
    torch.backends.cudnn.benchmark = True
    with torch.cuda.stream(torch.cuda.Stream()):
        for _ in range(3):
            step()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    return graph.replay
