"""collect --driver: the network steers, and the expert labels and rescues."""

import math

import numpy as np
import pandas as pd
import pytest

from collect.run import collect
from steerlab_common.errors import UserError
from tests.evaluate.test_models import write_model
from tests.evaluate.traces import AVENUE


@pytest.fixture
def dagger(tmp_path):
    def record(gain, **options):
        (tmp_path / "Avenue.yaml").write_text(AVENUE)
        model = write_model(tmp_path / "model", gain)
        settings = {"frames": 1, "weather": ["ClearNoon"], "out": tmp_path / "data", "workers": 1}
        collect([tmp_path / "Avenue.yaml"], driver=model, **settings, **options)
        return pd.read_parquet(tmp_path / "data/episodes")

    return record


def test_the_network_steers_until_the_expert_takes_over_and_hands_back(dagger):
    rows = dagger(gain=0.2)
    assert set(rows.maneuver) == {"dagger"}
    rescued = rows.applied_steer == rows.steer
    # This network always pulls right, and every label away from the centre says left.
    assert rows.applied_steer[~rescued].between(0.02, 0.2).all()
    assert (rows.steer[~rescued & (rows.lane_offset_m > 0.5)] < 0).all()
    takeover, handback, *_ = np.flatnonzero(np.diff(rescued)) + 1
    assert not rescued[0]
    assert rows.lane_offset_m[takeover] == pytest.approx(1.6, abs=0.1)
    assert abs(rows.lane_offset_m[handback]) < 0.3
    assert rows.lane_offset_m.max() < 2.2


def test_a_driver_keeps_its_own_camera(dagger):
    with pytest.raises(UserError, match="sees through the camera 32x24"):
        dagger(gain=0.2, camera="64x48")


def test_a_network_that_gives_no_number_is_named(dagger):
    with pytest.raises(UserError, match=r"model cannot drive.*got nan"):
        dagger(gain=math.nan)
