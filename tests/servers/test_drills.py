import pytest

import steerlab
from tests.evaluate.test_models import write_model


def test_drills_through_the_real_client_are_those_in_process(server, tmp_path):
    settings = {"town": "Town01", "drills": 3, "model": write_model(tmp_path / "model", 0.02)}
    here = steerlab.evaluate(**settings, out=tmp_path / "here", workers=1).drills
    served = steerlab.evaluate(**settings, out=tmp_path / "served", carla=server.address).drills
    assert served.start_offset_m.tolist() == here.start_offset_m.tolist()
    assert served.gap_m.tolist() == pytest.approx(here.gap_m.tolist(), abs=0.05)


def test_autonomy_through_the_real_client(server, tmp_path):
    route = {"route_count": 1, "route_length": 50, "baseline": False, "carla": server.address}
    result = steerlab.evaluate("Town01", agent="straight", autonomy=True, out=tmp_path, **route)
    assert result.routes.ending[0] == "Completed"
    assert result.routes.interventions[0] > 0
