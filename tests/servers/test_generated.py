from scenarios.towns import load_town
from simulator.choice import Simulator
from simulator.session import Session
from tests.servers.support import Served, expert_drive


def test_a_server_offers_generated_towns_and_the_adapter_sends_it_any_other():
    with Served("--town", "random:3-4") as served:
        client = served.client()
        assert "/Game/Carla/Maps/random:4" in client.get_available_maps()
        with Session(Simulator(carla=(served.address,)), workers=1) as session:
            for town in session.towns(["random:4", "random:0"]):
                ((_, drive),) = session.run(expert_drive, [town])
                assert drive.speeds_kmh[-1] > 9
                assert client.get_world().get_map().to_opendrive() == town.opendrive
        assert client.load_world("random:8").get_map().to_opendrive() == (
            load_town("random:8").opendrive
        )
