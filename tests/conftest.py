import os
from pathlib import Path

import pytest

from tests.support import missing


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real maps, routes, traces and logs, which the project does not carry."""
    folder = Path(os.environ.get("STEERLAB_TEST_DATA", Path(__file__).parents[2] / "shared/data"))
    if not folder.is_dir():
        missing(f"no test data in {folder}; STEERLAB_TEST_DATA names another folder")
    return folder.resolve()


@pytest.fixture(scope="session")
def carla_maps(shared_data):
    return shared_data / "towns"


@pytest.fixture(scope="session")
def shared_cases(shared_data):
    """Small made-up inputs that stand for real people's files, beside the test data."""
    folder = shared_data.parent / "cases"
    if not folder.is_dir():
        missing(f"no test cases in {folder}")
    return folder


@pytest.fixture(scope="session")
def keras():
    """Keras, started as a fit would start it, so that test order cannot change a fit's weights."""
    from training.learning import backend

    backend.start(threads=None)
    return backend.keras
