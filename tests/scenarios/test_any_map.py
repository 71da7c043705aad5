"""OpenDRIVE as other tools write it, on small maps of our own."""

import math
from xml.etree.ElementTree import tostring

import numpy as np
import pytest

from collect.run import collect
from evaluate.run import evaluate
from scenarios.roads.dialects import translate_for_carla
from scenarios.roads.document import parse
from scenarios.routes import generate_routes
from scenarios.towns import load_town
from steerlab_common.errors import UserError

WIDTH = '<width sOffset="0" a="3.5" b="0" c="0" d="0"/>'


def lane(number, kind="driving", shape=WIDTH):
    links = f'<link><predecessor id="{number}"/><successor id="{number}"/></link>'
    return f'<lane id="{number}" type="{kind}">{links}{shape}</lane>'


def section(s=0, left=None, right=None):
    left, right = lane(1) if left is None else left, right or lane(-1)
    centre = '<center><lane id="0" type="none"><roadMark type="broken"/></lane></center>'
    return f'<laneSection s="{s}"><left>{left}</left>{centre}<right>{right}</right></laneSection>'


def link(end, name, kind="road"):
    contact = "start" if end == "successor" else "end"
    return f'<{end} elementType="{kind}" elementId="{name}" contactPoint="{contact}"/>'


def road(name, length=100, at=(0, 0, 0), shape="<line/>", links="", lanes=None, more="", inside=""):
    place = 'x="{}" y="{}" hdg="{}"'.format(*at)
    return (
        f'<road id="{name}" length="{length}" junction="{inside}"><link>{links}</link><planView>'
        f'<geometry s="0" {place} length="{length}">{shape}</geometry></planView>'
        f"<lanes>{lanes or section()}</lanes>{more}</road>"
    ).replace(' junction=""', "")


def signal(name, s, orientation, kind="206"):
    return f'<signal id="{name}" s="{s}" t="-6" orientation="{orientation}" type="{kind}"/>'


@pytest.fixture
def town(tmp_path):
    def write(*parts, root="<OpenDRIVE>"):
        path = tmp_path / "Made up.xodr"
        path.write_text(f"{root}<header/>{''.join(parts)}</OpenDRIVE>", encoding="utf-8")
        return load_town(path)

    return write


def joints(roads):
    """Each link, as the x at which its first lane starts and its second ends."""
    return {
        (round(lane.points[0, 0]), round(roads.lanes[i].points[-1, 0]))
        for lane in roads.driving
        for i in lane.successors
    }


def crossing(west, way, east, junction):
    ends = link("predecessor", west) + link("successor", east)
    connections = "".join(
        f'<connection id="from {start}" incomingRoad="{start}" connectingRoad="{way}">'
        f'<laneLink from="{number}" to="{number}"/></connection>'
        for start, number in ((west, -1), (east, 1))
    )
    return (
        road(west, links=link("successor", junction, "junction")),
        road(way, 10, (100, 0, 0), links=ends, inside=junction),
        road(east, at=(110, 0, 0), links=link("predecessor", junction, "junction")),
        f'<junction id="{junction}">{connections}</junction>',
    )


@pytest.mark.parametrize("ids", [("Süd", "1a", "1b", "J"), (1, 2, 3, 1)], ids=["text", "shared"])
def test_ids_are_any_text_and_a_junction_may_share_one_with_a_road(town, ids):
    root = '<?xml version="1.0" encoding="ISO-8859-1"?><OpenDRIVE xmlns="urn:opendrive">'
    roads = town(*crossing(*ids), root=root).roads
    assert joints(roads) == {(0, 110), (100, 210), (210, 100), (110, 0)}
    assert [lane.junction is None for lane in roads.driving].count(False) == 2


def test_a_direct_junction_links_both_ways_and_a_ramp_is_driven(town):
    links = '<laneLink from="-1" to="-1"/><laneLink from="1" to="1"/>'
    roads = town(
        road(1, links=link("successor", 9, "junction")),
        road(
            2,
            at=(100, 0, 0),
            links=link("predecessor", 9, "junction"),
            lanes=section(left=lane(1, "onRamp"), right=lane(-1, "exit")),
        ),
        '<junction id="9" type="direct">'
        f'<connection id="0" incomingRoad="1" linkedRoad="2">{links}</connection></junction>',
    ).roads
    assert joints(roads) == {(0, 200), (200, 0)}


def test_borders_give_widths(town):
    bent = '<border sOffset="0" a="-6.5"/><border sOffset="50" a="-6.5" b="-0.02"/>'
    right = lane(-1, shape='<border sOffset="0" a="-3"/>') + lane(-2, shape=bent)
    _, inner, outer = town(road(1, lanes=section(right=right))).roads.driving
    assert np.allclose(inner.width_m, 3)
    assert outer.width_m[[0, 100, -1]] == pytest.approx([3.5, 3.5, 4.5], abs=0.01)


def test_a_sign_that_names_no_lane_stops_the_traffic_that_it_faces(town):
    signs = signal(0, 40, "+") + signal(0, 60, "-", "R1-1")
    lost = '<signalReference id="7" s="5" t="0" orientation="+"/>'
    roads = town(road(1, more=f"<signals>{signs}{lost}</signals>")).roads
    lines = [roads.pose(line) for each in roads.signals for line in each.stop_lines]
    assert [(round(p.x_m), round(math.cos(p.yaw_rad))) for p in lines] == [(40, 1), (60, -1)]


def test_a_one_way_roads_light_holds_for_its_traffic_whichever_way_it_faces(town):
    lights = f"<signals>{signal(0, 40, '-', '1000001')}</signals>"
    (light,) = town(road(1, lanes=section(left=""), more=lights)).roads.signals
    assert light.is_light and len(light.stop_lines) == 1


def test_arrows_are_lights_and_a_walkers_light_is_not(town):
    kinds = ("1000020", "1000011", "1000002")
    lights = "".join(signal(kind, 20 * n, "+", kind) for n, kind in enumerate(kinds, 1))
    found = town(road(1, more=f"<signals>{lights}</signals>")).roads.signals
    assert {(one.id, one.is_light) for one in found} == {("1000020", True), ("1000011", True)}


def offsets(*records):
    return "".join(f'<laneOffset s="{s}" a="{a}" b="{b}" c="0" d="0"/>' for s, a, b in records)


def test_records_out_of_order_by_rounding_make_no_step(town):
    ramp = offsets((0, -3, 0), (30.00000001, -3, 0), (30, -3, 0.1), (60, 0, 0))
    roads = town(road(1, lanes=ramp + section() + section(60))).roads
    assert joints(roads) == {(0, 100), (100, 0)}
    assert roads.driving[1].points[-1, 1] == pytest.approx(1.75, abs=0.01)


def test_a_real_jump_is_named_and_never_driven(town, caplog):
    step = offsets((0, -3, 0), (60, 0, 0))
    assert joints(town(road(7, lanes=step + section() + section(60))).roads) == set()
    assert "lane -1 of road 7 (3.0 m)" in caplog.text
    with pytest.raises(UserError, match=r"of road 7 jumps 3\.0 m sideways"):
        _ = town(road(7, lanes=step + section())).roads


def test_the_lights_of_carlas_own_converter_are_found(shared_cases):
    signals = load_town(shared_cases / "maps/crossroads.xodr").roads.signals
    assert sorted((one.is_light, one.phase) for one in signals) == [(True, n) for n in range(4)]


def test_a_ring_of_one_road_in_utm_coordinates_is_driven_round_and_round(town):
    spiral = '<spiral curvStart="0.05" curvEnd="0.05"/>'
    links = link("predecessor", 1) + link("successor", 1)
    ring = town(road(1, 40 * math.pi, (690_100, 5_334_200, 0), spiral, links))
    (route,) = generate_routes(ring, 1)
    assert route.path.length_m == pytest.approx(400, abs=1)
    assert np.ptp(np.hypot(*(route.path.points[:, :2] - (100, -220)).T)) < 0.01


def test_a_short_road_gives_the_routes_that_fit_and_names_its_length(town):
    short = town(road(1, 103, shape='<arc curvature="0"/>'))
    assert len(generate_routes(short, 20, length_m=100)) == 20
    with pytest.raises(UserError, match=r"longest way found was 10\d m.*--route-length"):
        generate_routes(short)


def test_a_country_road_is_recorded_and_driven(town, tmp_path):
    """Cubics, a sliver of a section, late profiles, and lanes that are not for driving."""
    wide = {"left": lane(1) + lane(2, "parking"), "right": lane(-1) + lane(-2, "bidirectional")}
    lanes = '<laneOffset s="5" a="0" b="0" c="0" d="0"/>' + "".join(
        section(s, **wide) for s in (0, 30, 30.001, 30.2)
    )
    rise = '<elevationProfile><elevation s="1" a="300" b="0.03" c="0" d="0"/></elevationProfile>'
    level = '<elevationProfile><elevation s="0" a="301.77" b="0" c="0" d="0"/></elevationProfile>'
    bend = '<paramPoly3 aU="0" bU="60" cU="0" dU="0" aV="0" bV="0" cV="6" dV="-4"/>'
    wave = '<poly3 a="0" b="0" c="0.003" d="0"/>'
    stop = f"<signals>{signal(1, 10, '+')}{signal(2, 10, '-')}</signals>"
    origin = town(
        road(1, 60.04, shape=bend, links=link("successor", 2), lanes=lanes, more=rise),
        road(2, 60, (60, 2, 0), wave, link("predecessor", 1), section(**wide), level + stop),
    ).origin
    small = {"weather": ["ClearNoon"], "workers": 1}
    maneuvers = ["forward", "recuperations_lane"]
    episodes = collect([origin], maneuvers, frames=1, camera="32x24", out=tmp_path / "d", **small)
    assert [episode.info.maneuver for episode in episodes] == maneuvers
    options = {"route_count": 2, "route_length_m": 100, "report": False, "out": tmp_path / "e"}
    routes = evaluate([origin], agent="expert", **options, **small).routes
    assert (routes.driving_score == 100).all()
    assert (routes.in_lane_pct > 99).all()


def test_sumos_streets_of_two_roads_are_two_way_and_have_no_u_turn(town):
    one_way = {"lanes": section(left="")}
    roads = town(
        road(1, links=link("successor", 2), **one_way),
        road(
            2, 0.5 * math.pi, (100, 0, 0), '<arc curvature="2"/>', link("successor", 3), **one_way
        ),
        road(3, at=(100, 0, math.pi), **one_way),
        road(4, at=(100, 20, math.pi), **one_way),
    ).roads
    assert {roads.lanes[i].road for i in roads.two_way} == {1, 3}
    assert not roads.driving[0].successors


def test_two_roads_with_one_id_are_refused(town):
    with pytest.raises(UserError, match="2 roads have the id '1'"):
        _ = town(road(1), road(1)).roads


@pytest.mark.parametrize("name", ["Town01", "Town02", "Town04", "Town06"])
@pytest.mark.parametrize("own_plan", [True, False])
def test_carlas_maps_and_our_plans_need_no_translation(request, name, own_plan):
    text = load_town(name, None if own_plan else request.getfixturevalue("carla_maps")).opendrive
    root = parse(text)
    before = tostring(root)
    translate_for_carla(root)
    assert bool(tostring(root) == before)
