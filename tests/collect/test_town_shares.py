from collections import Counter

import pytest

from collect.goal import Goal
from collect.run import collect
from scenarios.town_shares import TownShares
from scenarios.towns import load_town
from scenarios.weather import load_weathers
from steerlab_common.errors import UserError
from training.networks import NETWORKS
from training.samples.selection import select_frames
from training.settings import SampleSettings

MIX = {"composition": "forward=1", "size": 200}
SHARES = "town01=75, Town02=25"


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    out = tmp_path_factory.mktemp("data")
    small = {"camera": "32x24", "workers": 1, "weather": "ClearNoon"}
    collect(["Town01", "Town02"], **MIX, **small, town_shares=SHARES, out=out)
    return out


def towns_drawn(data, **settings):
    chosen = select_frames(SampleSettings(data=data, **MIX | settings), NETWORKS["pilotnet"])
    return Counter(chosen.episodes[name].info.town for name in chosen.split("train")["episode"])


def test_a_fit_takes_each_towns_share_to_the_frame(data):
    assert towns_drawn(data, town_shares=SHARES) == {"Town01": 150, "Town02": 50}
    other = {"Town01": 1, "Town02": 1}
    assert towns_drawn(data, town_shares=other) == {"Town01": 100, "Town02": 100}


def test_a_share_holds_among_the_towns_that_have_a_place(tmp_path):
    goal = Goal(
        tuple(map(load_town, ["Town01", "Town04"])),
        load_weathers(["ClearNoon"]),
        {"forward": 1000, "lane_change_left": 1000},
        town_shares=TownShares.load("Town01=80,Town04=20"),
    )
    quotas = goal.quotas("embedded", tmp_path)
    assert [(q.series.town.name, q.frames) for q in quotas] == [
        ("Town01", 800),
        ("Town04", 200),
        ("Town04", 1000),
    ]


def test_a_range_of_generated_towns_has_one_share():
    shares = TownShares.load("Town01=60,random:0-19=40")
    towns = ["Town01_Opt", "random:3", "random:19"]
    assert shares.among(towns).counts(10) == {"town01": 6, "random:0-19": 4}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"town_shares": "Town01=1"}, "no share to Town02"),
        ({"town_shares": "Town01=1,Town02=1,Town04=1"}, "names town04"),
        ({"town_shares": "Town01=1,Town01_Opt=1"}, "two shares"),
        ({"town_shares": "Town01"}, "expected town=weight"),
        ({"town_shares": "Town01=1,Town02=99", "size": 600}, "594 frames of forward from town02"),
        ({"town_shares": SHARES, "size": None}, "no effect without --size"),
    ],
)
def test_shares_that_cannot_be_met_are_refused(data, settings, message):
    with pytest.raises(UserError, match=message):
        towns_drawn(data, **settings)
