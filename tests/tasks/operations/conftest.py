import shutil

import pytest

from tests.tasks.operations.servers import POSTGRES_BIN, Postgres, Redis


@pytest.fixture
def postgres(require):
    require(POSTGRES_BIN and shutil.which("pgrep"), "needs PostgreSQL and pgrep")
    server = Postgres()
    try:
        server.start()
        server.create_database()
        yield server
    finally:
        server.remove()


@pytest.fixture
def redis(require):
    """Not started yet."""
    require(shutil.which("redis-server"), "needs Redis")
    server = Redis()
    yield server
    server.remove()
