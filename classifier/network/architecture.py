"""The separator's layers: a small U-Net whose phase axis wraps. Only training imports this, and PyTorch."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from classifier.findings import FINDINGS
from classifier.network.grid import GRID_COLUMNS, GRID_ROWS, ROW_EDGES
from classifier.sources import LAYERS

EMBEDDING = 128
# The fine layers see the cycle with this many columns repeated at each end, which is cheaper than
# wrapping before each of them.
MARGIN = 8


def _block(inputs: int, outputs: int, size: int = 3, stride: int = 1, wraps: bool = False) -> nn.Sequential:
    reach = (size - 1) // 2
    convolution = nn.Conv2d(inputs, outputs, size, stride, (reach, 0 if wraps else reach), bias=False)
    return nn.Sequential(*[_Wrap(reach)] * wraps, convolution, nn.BatchNorm2d(outputs), nn.ReLU())


class _Wrap(nn.Module):
    def __init__(self, columns: int) -> None:
        super().__init__()
        self.columns = columns

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([x[..., -self.columns :], x, x[..., : self.columns]], dim=3)


class _AcrossCycle(nn.Module):
    """Shows each place its partner half a cycle away, and the mean of its row over the cycle."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.mix = _block(3 * channels, channels, size=1)
        self.local = _block(channels, channels, wraps=True)

    def forward(self, x: Tensor) -> Tensor:
        partner = torch.cat(x.chunk(2, dim=3)[::-1], dim=3)
        return x + self.local(self.mix(torch.cat([x, partner, x.mean(3, keepdim=True).expand_as(x)], dim=1)))


class _Views(nn.Module):
    """Several views of the counts, and where each cell lies."""

    CHANNELS = 8
    heights: Tensor
    position: Tensor
    above: Tensor

    def __init__(self) -> None:
        super().__init__()
        phase = torch.arange(GRID_COLUMNS).expand(GRID_ROWS, -1) * (2 * math.pi / GRID_COLUMNS)
        row = torch.linspace(-1, 1, GRID_ROWS)[:, None].expand(-1, GRID_COLUMNS)
        self.register_buffer("heights", torch.tensor(ROW_EDGES).diff().float()[:, None])
        self.register_buffer("position", torch.stack([row, phase.cos(), phase.sin()])[None])
        self.register_buffer("above", torch.ones(GRID_ROWS, GRID_ROWS).triu())

    def forward(self, counts: Tensor) -> Tensor:
        density = torch.log(1 + counts / self.heights) / 2
        # The contours of the count above each cell are the cloud's outlines, however soft its edge.
        reaching = torch.log(1 + self.above @ counts) / 3
        views = [density, counts.clamp(max=1), reaching]
        views += [2 * (view - view.mean(3, keepdim=True)) for view in (density, reaching)]
        return torch.cat([*views, self.position.expand(len(counts), -1, -1, -1)], dim=1)


class Trunk(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.views = nn.Sequential(_Views(), _Wrap(MARGIN))
        self.to_half = nn.Sequential(_block(_Views.CHANNELS, 32, size=4, stride=2), _block(32, 32))
        self.to_quarter = nn.Sequential(_block(32, 48, stride=2), _block(48, 48), _block(48, 48))
        self.to_eighth = _block(48, 64, stride=2)
        self.at_eighth = nn.Sequential(_AcrossCycle(64), _AcrossCycle(64))
        self.coarsest = nn.Sequential(
            _block(64, 96, stride=2, wraps=True), _AcrossCycle(96), _AcrossCycle(96)
        )
        self.embed = nn.Sequential(nn.Linear(2 * 96, EMBEDDING), nn.BatchNorm1d(EMBEDDING), nn.ReLU())
        self.context = nn.Linear(EMBEDDING, 64)
        self.from_coarsest = nn.Conv2d(96, 64, 1)
        self.from_eighth = nn.Sequential(_Wrap(MARGIN // 8), _block(64, 48, size=1))
        self.from_quarter = _block(48, 32)
        self.from_half = nn.Sequential(_block(32, 32, size=1), nn.Conv2d(32, 16, 1))
        self.detail = nn.Conv2d(_Views.CHANNELS, 16, 1)
        self.layers = nn.Sequential(nn.ReLU(), nn.Conv2d(16, len(LAYERS), 1))

    def forward(self, counts: Tensor) -> tuple[Tensor, Tensor]:
        """The embedding, and each cell's logits over the layers."""
        with torch.autocast(counts.device.type, enabled=False):
            views = self.views(counts).contiguous(memory_format=torch.channels_last)
        half = self.to_half(views)
        quarter = self.to_quarter(half)
        eighth = self.at_eighth(self.to_eighth(quarter)[..., MARGIN // 8 : -MARGIN // 8])
        coarsest = self.coarsest(eighth)
        embedding = self.embed(torch.cat([coarsest.mean((2, 3)), coarsest.amax((2, 3))], dim=1))
        x = eighth + _doubled(self.from_coarsest(coarsest) + self.context(embedding)[..., None, None])
        x = self.from_quarter(quarter + _doubled(self.from_eighth(x)))
        x = self.from_half(half + _doubled(x))
        return embedding, self.layers(self.detail(views) + _doubled(x))[..., MARGIN:-MARGIN]


class Separator(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.trunk = Trunk()
        self.head = nn.Linear(EMBEDDING, FINDINGS)

    def forward(self, counts: Tensor) -> tuple[Tensor, Tensor]:
        embedding, layers = self.trunk(counts)
        return self.head(embedding), layers


def _doubled(x: Tensor) -> Tensor:
    return functional.interpolate(x, scale_factor=2.0)
