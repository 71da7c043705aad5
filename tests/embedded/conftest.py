import pytest

from scenarios.towns import load_town
from simulator.embedded.renderer import Renderer
from simulator.embedded.world import EmbeddedWorld

OVERPASS = """
sidewalk_m: 0
streets:
  - {points: [[-90, 0], [90, 0]], dead_end: true}
  - {points: [[0, -160], [0, -30, 9], [0, 30, 9], [0, 160]], dead_end: true}
"""

# One straight road with what our plans never have: parking, an unnamed lane and a taper.
ODD_LANES = """<?xml version="1.0"?>
<OpenDRIVE><header revMajor="1" revMinor="4"/>
<road name="" length="200" id="1" junction="-1"><link/>
<planView><geometry s="0" x="0" y="0" hdg="0" length="200"><line/></geometry></planView>
<elevationProfile><elevation s="0" a="300" b="0.05" c="0" d="0"/></elevationProfile>
<lanes><laneOffset s="0" a="0" b="0" c="0" d="0"/><laneSection s="0">
<left>
<lane id="3" type="none"><width sOffset="0" a="1" b="0" c="0" d="0"/></lane>
<lane id="2" type="driving"><width sOffset="0" a="3.5" b="-0.0175" c="0" d="0"/></lane>
<lane id="1" type="driving"><width sOffset="0" a="3.5" b="0" c="0" d="0"/></lane>
</left>
<center><lane id="0" type="none">
<roadMark sOffset="0" type="solid solid" color="yellow" width="0.125"/></lane></center>
<right>
<lane id="-1" type="driving"><width sOffset="0" a="3.5" b="0" c="0" d="0"/></lane>
<lane id="-2" type="parking"><width sOffset="0" a="2.5" b="0" c="0" d="0"/></lane>
</right>
</laneSection></lanes></road></OpenDRIVE>
"""


@pytest.fixture(scope="session")
def town_from(tmp_path_factory):
    def load(name, text):
        path = tmp_path_factory.mktemp("town") / name
        path.write_text(text)
        return load_town(path)

    return load


@pytest.fixture(scope="session")
def overpass(town_from):
    return town_from("overpass.yaml", OVERPASS)


@pytest.fixture(scope="session")
def odd_lanes(town_from):
    return town_from("odd.xodr", ODD_LANES)


@pytest.fixture(scope="session")
def practice():
    return load_town("Practice")


@pytest.fixture(scope="module")
def world():
    world = EmbeddedWorld()
    yield world
    world.close()


@pytest.fixture(scope="module")
def renderer():
    renderer = Renderer()
    yield renderer
    renderer.close()
