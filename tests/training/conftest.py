import pytest

from tests.training.drawn import record_bends


@pytest.fixture(scope="session")
def keras():
    """Keras, started as a fit would start it, so that test order cannot change a fit's weights."""
    from training.learning import backend

    backend.start(threads=None)
    return backend.keras


@pytest.fixture(scope="session")
def bends(tmp_path_factory):
    data = tmp_path_factory.mktemp("bends")
    record_bends(data)
    return data
