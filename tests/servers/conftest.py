import pytest

from simulator.choice import EMBEDDED, Simulator
from tests.servers.support import Served, run_once


@pytest.fixture(scope="session")
def shared_server():
    with Served() as served:
        yield served


@pytest.fixture
def server(shared_server):
    """A server with no faults yet."""
    shared_server.set_faults()
    return shared_server


@pytest.fixture
def carla_simulator(server):
    return Simulator(carla=(server.address,))


@pytest.fixture(scope="session")
def in_process_drive():
    return run_once(EMBEDDED)[0]
