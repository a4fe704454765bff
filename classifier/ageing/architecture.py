"""A topology as a PyTorch module."""

from torch import Tensor, nn

from classifier.ageing.topology import Kind, Layer, Topology


class AgeingNetwork(nn.Module):
    """Reads [image, channel, row, phase] in 0–1. Convolutions keep the size, and pooling halves it."""

    def __init__(self, topology: Topology, classes: int) -> None:
        super().__init__()
        self.classes = classes
        self.features = nn.Sequential(*_features(topology.features))
        # Table 1 gives some networks five outputs for four classes. A spare output is never the answer.
        self.dense = nn.Sequential(*[part for layer in topology.dense for part in _modules(layer)][:-1])

    def forward(self, images: Tensor) -> Tensor:
        return self.logits(self.features(images))

    def logits(self, features: Tensor) -> Tensor:
        return self.dense(features.flatten(1))[:, : self.classes]


class WithFeatureMaps(nn.Module):
    """What is exported: the probabilities, then each convolution's feature maps."""

    def __init__(self, network: AgeingNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, values: Tensor) -> tuple[Tensor, ...]:
        maps = []
        for module in self.network.features:
            values = module(values)
            if isinstance(module, nn.ReLU):
                maps.append(values)
        return self.network.logits(values).softmax(1), *maps


def _features(layers: tuple[Layer, ...]) -> list[nn.Module]:
    modules: list[nn.Module] = []
    for layer in layers:
        # Normalising goes between a convolution and its ReLU, where the exporter folds it away.
        before_relu = layer.kind == Kind.BATCH_NORM and modules and isinstance(modules[-1], nn.ReLU)
        place = len(modules) - bool(before_relu)
        modules[place:place] = _modules(layer)
    return modules


def _modules(layer: Layer) -> list[nn.Module]:
    match layer.kind:
        case Kind.CONVOLUTION:
            return [
                nn.Conv2d(layer.inputs, layer.outputs, layer.kernel, padding=layer.kernel // 2),
                nn.ReLU(),
            ]
        case Kind.DENSE:
            return [nn.Linear(layer.inputs, layer.outputs), nn.ReLU()]
        case Kind.DROPOUT:
            return [nn.Dropout(layer.rate)]
        case Kind.MAX_POOL:
            return [nn.MaxPool2d(2)]
        case Kind.AVERAGE_POOL:
            return [nn.AvgPool2d(2)]
        case Kind.GLOBAL_POOL:
            return [nn.AdaptiveAvgPool2d(1)]
        case Kind.BATCH_NORM:
            return [nn.BatchNorm2d(layer.outputs)]
