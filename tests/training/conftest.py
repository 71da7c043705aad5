import pytest

from tests.training.drawn import record_bends


@pytest.fixture(scope="session")
def bends(tmp_path_factory):
    data = tmp_path_factory.mktemp("bends")
    record_bends(data)
    return data
