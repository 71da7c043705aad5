import numpy as np
import pytest

from agents.expert import expert_steer
from agents.navigator import Navigator
from evaluate.driving.drive import record_drive
from evaluate.driving.trace import read_trace, write_trace
from evaluate.scoring.metrics import measure
from evaluate.scoring.rules import RULES
from evaluate.settings import DriveSettings
from scenarios.commands import Command
from scenarios.weather import load_weather
from simulator.embedded.world import EmbeddedWorld
from simulator.world import Scene
from steerlab_common.errors import UserError
from tests.evaluate.traces import route, town

# Three lanes each way. The route keeps the middle one, and crosses a junction at x = 200.
WIDE = """
streets:
  - {points: [[0, 0], [300, 0]], lanes: 3, dead_end: true}
  - {points: [[200, -80], [200, 80]], dead_end: true}
"""


@pytest.fixture(scope="module")
def middle():
    return route((20, 5.6), (280, 5.6), plan=WIDE)


def told(path, at_m, lanes_right, **options):
    index = path.index_at(at_m)
    pose = path.pose(index).moved(0, lanes_right * path.width_m[index])
    return Navigator(path, first_index=index, **options).update(pose).command


@pytest.mark.parametrize(
    ("lanes_right", "command"),
    [
        (0.49, Command.FOLLOW),
        (-0.49, Command.FOLLOW),
        (0.51, Command.LANE_LEFT),
        (-0.51, Command.LANE_RIGHT),
        (1.49, Command.LANE_LEFT),
        (1.51, Command.FOLLOW),  # off the road
        (-1.51, Command.FOLLOW),  # in the oncoming lane
    ],
)
def test_only_another_lane_of_the_same_direction_is_corrected(middle, lanes_right, command):
    assert told(middle, 50, lanes_right) is command


def test_there_is_none_in_a_junction_or_when_it_is_off(middle):
    assert told(middle, 180, 1) is Command.STRAIGHT
    assert told(middle, 50, 1, lane_guidance=False) is Command.FOLLOW


def slipping(path):
    """Slips a lane to the right twice, and changes back only when it is told to."""
    slips_m, aside_m = [20, 90], 0.0

    def driver(moment):
        nonlocal aside_m
        guidance, state = moment.guidance, moment.state
        if slips_m and guidance.s_m > slips_m[0]:
            slips_m.pop(0)
            aside_m = path.width_m[0]
        if guidance.command is Command.LANE_LEFT:
            aside_m = 0.0
        return expert_steer(path, guidance.index, state.pose, state.speed_mps, aside_m)

    return driver


def test_corrections_are_counted_and_stored_and_the_wrong_lane_still_costs(middle, tmp_path):
    scene = Scene(town(WIDE), load_weather("ClearNoon"), middle.pose(0))
    guided, alone = (
        record_drive(
            EmbeddedWorld(),
            scene,
            Navigator(middle, lane_guidance=on),
            lambda: slipping(middle),
            RULES["1.0"],
        )
        for on in (True, False)
    )
    assert measure(guided)["lane_corrections"] == 2
    assert np.isnan(measure(alone)["lane_corrections"])
    assert measure(alone)["in_lane_pct"] < 15 < 80 < measure(guided)["in_lane_pct"] < 97
    assert Command.LANE_LEFT in set(guided.trace["command"]) - set(alone.trace["command"])
    write_trace(tmp_path / "trace.parquet", guided.trace)
    assert read_trace(tmp_path / "trace.parquet").corrections == guided.trace.corrections


def test_the_setting_reaches_routes_csv(quick):
    assert quick().routes["lane_corrections"].tolist() == [0, 0]
    assert quick(lane_guidance="OFF").routes["lane_corrections"].isna().all()


def test_it_takes_the_booleans_that_yaml_makes_and_is_refused_with_drills():
    assert DriveSettings(town="Town01", lane_guidance=False).lane_guidance == "off"
    with pytest.raises(UserError, match="--lane-guidance has no effect with --drills"):
        DriveSettings(town="Town01", drills=5, lane_guidance="off")
