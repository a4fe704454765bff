import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from classifier.canonical import COLUMNS, ROWS, Canonical, canonicalise
from classifier.cascade import Effort, train
from classifier.decomposition import decompose
from classifier.features import extract
from classifier.simulate import Scenario, random_sources, simulate
from classifier.simulate.families import TRAINING_FAMILIES


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    """On a busy machine, BLAS threads slow these small products several times over."""
    with threadpool_limits(1):
        yield


@pytest.fixture
def blank():
    return np.zeros((ROWS, COLUMNS), np.float32)


@pytest.fixture(scope="session")
def canonical_of():
    """Wrap a drawn image as it is, with no zoom."""
    nothing = np.empty(0, int)
    return lambda counts: Canonical(
        counts.astype(np.float32), 1.0, 0, *np.empty((2, 0)), nothing, nothing, (1, 1)
    )


@pytest.fixture(scope="session")
def triangle():
    """A filled triangle that stands on row 4. It wraps in phase."""

    def draw(centre, half_width=30, height=80, count=6):
        away = np.abs((np.arange(COLUMNS) - centre + 128) % COLUMNS - 128)
        rows = np.arange(ROWS)[:, None] - 4
        return np.float32(count) * ((rows >= 0) & (rows < height * (1 - away / half_width)))

    return draw


@pytest.fixture(scope="session")
def labelled():
    """Features and labels of simulated patterns, dense and short alike."""
    rng = np.random.default_rng(7)
    sizes = ((600, 3000), (3000, 20_000))
    samples = [
        simulate(rng, Scenario(random_sources(rng), sizes[i % 2], TRAINING_FAMILIES)) for i in range(700)
    ]
    features = [extract(decompose(canonicalise(sample.pattern))) for sample in samples]
    return features, [sample.sources for sample in samples]


@pytest.fixture(scope="session")
def cascade(labelled):
    with threadpool_limits(1):
        return train(*labelled, np.random.default_rng(0), Effort(seeds=3))
