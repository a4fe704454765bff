import pytest

from classifier.readers import File
from dashboard.uploads.delivery import deliver
from dashboard.uploads.order import Order


@pytest.fixture
def send(technician):
    def one(text, name="table.csv", by=technician, **said):
        [line] = deliver(Order(by, **said), [File(name, text.encode() if isinstance(text, str) else text)])
        return line

    return one
