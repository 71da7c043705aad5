import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scenarios.route_files import read_routes, write_routes
from scenarios.routes import generate_routes
from scenarios.towns import load_town
from steerlab_common.errors import UserError

START, GOAL = 'x="20" y="109.4" z="0"', 'x="120" y="109.4" z="0"'
WAYPOINTS = f"<waypoint {START}/><waypoint {GOAL}/>"


@pytest.fixture(scope="module")
def town():
    return load_town("Town02")


def route(inside=WAYPOINTS, name="0", town="Town02"):
    return f'<route id="{name}" town="{town}">\n{inside}\n</route>\n'


def saved(folder, *routes):
    path = folder / "my routes.xml"
    path.write_text(f"<routes>\n{''.join(routes)}</routes>", "utf-8")
    return path


@pytest.mark.parametrize(
    ("file", "name", "count"),
    [
        ("routes_training.xml", "Town01", 10),
        ("routes_testing.xml", "Town02", 6),
        ("routes_devtest.xml", "Town04", 1),
        ("routes_devtest.xml", "Town06", 1),
        ("nocrash_Town01.xml", "Town01", 25),
        ("nocrash_Town02.xml", "Town02", 25),
    ],
)
def test_published_routes_are_carried_by_carlas_maps(shared_data, carla_maps, file, name, count):
    routes, _, notes = read_routes(shared_data / "routes" / file, load_town(name, carla_maps))
    assert (len(routes), notes) == (count, ())
    assert all(each.town == name and each.path.length_m > 50 for each in routes)


def test_a_published_2x_file_names_its_towns(shared_data, town):
    with pytest.raises(UserError, match=r"no route in Town02.*Town12 \(2\)"):
        read_routes(shared_data / "routes/routes_devtest_2x.xml", town)


def test_only_the_towns_routes_are_read_and_yaw_is_ignored(tmp_path, town):
    backwards = f'<waypoint {START} yaw="180"/><waypoint {GOAL} yaw="180"/>'
    path = saved(tmp_path, route(town="Town01"), route(backwards, "7", "town02"))
    (only,) = read_routes(path, town).routes
    assert (only.name, only.town, only.weathers, only.hazards) == ("7", "Town02", (), 0)
    assert only.path.length_m == pytest.approx(100, abs=0.6)


def test_a_2x_route_brings_its_weathers_and_a_count_of_hazards(tmp_path, town):
    inside = f"""
        <weathers>
          <weather route_percentage="100" sun_altitude_angle="15" mood="grim"/>
          <weather route_percentage="0" fog_density="2"/>
        </weathers>
        <waypoints><position {START}/><position {GOAL}/></waypoints>
        <scenarios><scenario name="a" type="A"/><scenario name="b" type="B"/></scenarios>"""
    one, two = read_routes(saved(tmp_path, route(inside), route(inside, "1")), town).routes
    weathers = [(at, w.sun_altitude_angle, w.cloudiness, w.fog_density) for at, w in one.weathers]
    assert weathers == [(0, 70, 50, 2), (100, 15, 50, 0)]
    assert one.hazards == 2 and one.weathers == two.weathers


def test_different_weathers_have_different_names(tmp_path, town):
    routes = [route(f'<weather wetness="{n}"/>{WAYPOINTS}', str(n)) for n in (10, 20)]
    weathers = [r.weathers[0][1] for r in read_routes(saved(tmp_path, *routes), town).routes]
    assert [weather.wetness for weather in weathers] == [10, 20]
    assert weathers[0].name != weathers[1].name


def test_a_route_off_the_map_is_named_and_the_others_are_kept(tmp_path, town):
    lost = route(f'<waypoint {START}/><waypoint x="900" y="0" z="0"/>', "lost")
    near = route(f'<waypoint {START}/><waypoint x="120" y="118" z="0"/>', "near")
    routes, undrivable, notes = read_routes(saved(tmp_path, lost, route(), near), town)
    assert len(undrivable) == 1 and "from any lane" in undrivable[0].reason
    assert [each.name for each in routes] == ["0", "near"]
    assert re.fullmatch(
        r"Route lost of Town02 cannot be driven: waypoint 2 .* any lane\.", notes[0]
    )
    assert notes[1:] == ("Route near of Town02 misses its waypoint 2 by 9 m.",)
    with pytest.raises(UserError, match=r"can carry no route.*Route lost"):
        read_routes(saved(tmp_path, lost), town)


def test_a_detour_to_a_waypoint_in_the_oncoming_lane_is_noted(tmp_path, town):
    inside = f'<waypoint {START}/><waypoint x="70" y="105.4" z="0"/><waypoint {GOAL}/>'
    (note,) = read_routes(saved(tmp_path, route(inside)), town).notes
    assert "waypoints span 100 m" in note


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "latin-1"])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, town, encoding):
    head = f'<?xml version="1.0" encoding="{encoding.removesuffix("-sig")}"?>\n'
    path = tmp_path / "à moi.xml"
    path.write_text(f"{head}<routes>{route(name='côté')}</routes>", encoding, newline="\r\n")
    assert [each.name for each in read_routes(path, town).routes] == ["côté"]


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("", "not well-formed"),
        ("<routes><route>", "not well-formed"),
        ("<OpenDRIVE/>", "not a route file"),
        ('<!DOCTYPE r [<!ENTITY a "aa">]><routes>&a;</routes>', "entities"),
        ("<routes><route id='1'/></routes>", "needs both an id and a town"),
        (f"<routes>{route()}{route()}</routes>", "have the id 0"),
        (f"<routes>{route(f'<waypoint {START}/>')}</routes>", "and has 1"),
        (f"<routes>{route(WAYPOINTS * 1001)}</routes>", "and has 2,002"),
        (f"<routes>{route(WAYPOINTS + '<waypoint/>')}</routes>", "waypoint 3 has no x"),
        (f"<routes>{route(WAYPOINTS.replace('120', 'nan'))}</routes>", "got 'nan'"),
        (f"<routes>{route(WAYPOINTS.replace('.', ','))}</routes>", "got '109,4'"),
        ("<routes>" + route('<weather wetness="-5"/>' + WAYPOINTS) + "</routes>", "wetness"),
        ("<routes>" + "<route/>" * 10_001 + "</routes>", "limit is 10,000"),
        ("<a>" * 20_000 + "</a>" * 20_000, "not a route file"),
    ],
    ids=lambda text: text[:24],
)
def test_a_bad_file_is_refused_with_its_name_and_fault(tmp_path, town, text, fault):
    (tmp_path / "bad.xml").write_text(text)
    with pytest.raises(UserError, match=rf"bad\.xml.*{re.escape(fault)}"):
        read_routes(tmp_path / "bad.xml", town)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(*[st.floats(100, 200) | st.floats()] * 3), max_size=3))
def test_any_waypoints_give_a_route_or_a_message(tmp_path_factory, town, spots):
    inside = "".join(f'<waypoint x="{x}" y="{y}" z="{z}"/>' for x, y, z in spots)
    try:
        (only,) = read_routes(saved(tmp_path_factory.getbasetemp(), route(inside)), town).routes
    except UserError as error:
        assert "my routes.xml" in str(error)
    else:
        assert 0 < only.path.length_m < 2000


@pytest.mark.parametrize("name", ["Practice", "Town04", "Town06"])
def test_generated_routes_read_back_to_the_same_path(tmp_path, name):
    town = load_town(name)
    routes = generate_routes(town, 6)
    write_routes(tmp_path / "routes.xml", routes)
    again, _, notes = read_routes(tmp_path / "routes.xml", town)
    assert notes == ()
    assert name != "Town06" or any(each.path.changing.any() for each in routes)
    for before, after in zip(routes, again, strict=True):
        assert after.name == before.name
        np.testing.assert_allclose(after.path.points, before.path.points, atol=0.05)
