"""What CARLA's real frames taught, and the variety that keeps a network off any one cue."""

import math

import numpy as np
import pytest
import shapely

from scenarios.camera import Camera
from scenarios.geometry import Pose
from scenarios.looks import load_look
from scenarios.segmentation import COLOURS, TAGS, coloured
from scenarios.towns import load_town
from scenarios.weather import presets
from simulator.embedded.stage import stage_for
from simulator.embedded.variation import FIXED, variation_of
from simulator.embedded.view import View
from simulator.world import Control, Scene

STREET = "look: {}\nstreets: [{{points: [[0, 0], [600, 0]], dead_end: true}}]"
BARE = "{built: 0, fenced: 0, parked: 0, plants_per_100_m: 0, pole_spacing_m: 1000}"
IN_LANE = Pose(100, 2, 0, 0)
CLASSES = Camera(kind="segmentation")
ROAD = np.s_[75:, 50:110]
DRY = {"precipitation": 0, "precipitation_deposits": 0}


@pytest.fixture(scope="module")
def bare(town_from, tmp_path_factory):
    def town(more=""):
        look = tmp_path_factory.mktemp("look") / "look.yaml"
        look.write_text(f"hills_m: 0\ndriveways: 0\nplazas: 0\nstreet: {BARE}\n{more}")
        return town_from("street.yaml", STREET.format(look))

    return town


@pytest.fixture(scope="module")
def open_road(bare):
    return bare()


@pytest.fixture(scope="module")
def street(town_from):
    return town_from("street.yaml", STREET.format("Town01"))


@pytest.fixture
def shoot(world):
    def picture(town, weather="ClearNoon", camera=None, start=IN_LANE, look_seed=None):
        weather = presets()[weather] if isinstance(weather, str) else weather
        world.start(Scene(town, weather, start, (camera or Camera(),), look_seed=look_seed))
        return world.images()[0].astype(int)

    return picture


def shows(image, name):
    return (image == COLOURS[name]).all(axis=2)


@pytest.mark.parametrize("maps", [None, "carla_maps"])
def test_the_kerb_of_town01_stands_at_the_edge_of_the_lane(request, maps):
    town = load_town("Town01", maps and request.getfixturevalue(maps))
    middles = [
        lane.points[len(lane.points) // 2, :2] for lane in town.roads.driving if lane.length_m > 30
    ]
    gaps_m = shapely.distance(stage_for(town).pavings[0].sidewalk, shapely.points(middles))
    assert gaps_m == pytest.approx(2.0, abs=0.05)


def test_the_darkest_part_of_the_kerb_is_where_real_frames_have_it(shoot, open_road):
    """Real frames, laid flat, have it 2.0 to 2.1 m right of the lane's centre."""
    camera = Camera(width=640, height=360, z_m=1.3, pitch_deg=0)
    starts = (IN_LANE.moved(ahead_m) for ahead_m in range(0, 40, 4))
    row = np.mean([shoot(open_road, "CloudyNoon", camera, start)[300] for start in starts], (0, 2))
    assert row[320:].argmin() * 1.3 / 120 == pytest.approx(2.08, abs=0.08)


def test_storms_and_sunsets_are_dark(shoot, open_road):
    away = IN_LANE._replace(y_m=-2, yaw_rad=math.pi)
    noon, storm, sunset = (
        shoot(open_road, name, start=away)[ROAD].mean()
        for name in ("ClearNoon", "HardRainNoon", "CloudySunset")
    )
    assert storm < 0.4 * noon and sunset < 0.6 * noon


def test_a_wet_road_mirrors_a_low_sun(shoot, open_road):
    dry, wet = (
        shoot(open_road, name)[50:90, :, 0].mean(axis=0) for name in ("ClearSunset", "WetSunset")
    )
    assert wet[75:85].mean() > dry[75:85].mean() + 40
    assert wet[75:85].mean() > 1.6 * wet[:30].mean()


def test_a_flooded_road_takes_the_colour_of_the_sky(shoot, open_road):
    flooded = presets()["ClearNoon"].model_copy(update={"precipitation_deposits": 100})
    away = IN_LANE._replace(y_m=-2, yaw_rad=math.pi)
    dry, wet = (shoot(open_road, w, start=away)[55:75, 70:90] for w in ("ClearNoon", flooded))
    assert (wet[..., 2] - wet[..., 0]).mean() > (dry[..., 2] - dry[..., 0]).mean() + 20


def test_the_corners_are_darker_than_the_middle(shoot, open_road):
    image = shoot(open_road, "CloudyNoon", Camera(pitch_deg=-90, fov_deg=40, x_m=4))
    assert image[:8, :8].mean() < 0.85 * image[50:70, 70:90].mean()


@pytest.mark.parametrize(("setting", "side"), [("kerb_m: 0", np.s_[90:]), ("paint: 0", np.s_[:70])])
def test_a_look_can_hide_the_kerb_or_the_line_and_change_nothing_else(
    shoot, bare, open_road, setting, side
):
    hidden, starts = bare(setting), [IN_LANE.moved(ahead_m) for ahead_m in range(0, 8, 2)]
    changed = np.any(
        [np.abs(shoot(hidden, start=s) - shoot(open_road, start=s)) > 25 for s in starts], (0, 3)
    )[72:]
    assert changed[:, side].sum() > 40
    assert changed[:, side].sum() == changed.sum()


def test_episodes_lack_the_line_or_the_kerb_but_never_both():
    drawn = [variation_of(load_look("Town01"), seed).surfaces for seed in range(2000)]
    gone = np.array([(each.paint_gaps == 1, each.kerb_gaps == 1) for each in drawn])
    assert gone.mean(axis=0) == pytest.approx([0.1, 0.35], abs=0.03)
    assert not gone.all(axis=1).any()


def test_a_missing_line_is_missing_from_the_picture(shoot, open_road):
    look = stage_for(open_road).look
    for is_missing in (True, False):
        seeds = (
            s for s in range(99) if (variation_of(look, s).surfaces.paint_gaps == 1) == is_missing
        )
        assert (
            shows(shoot(open_road, camera=CLASSES, look_seed=next(seeds)), "road_line").any()
            != is_missing
        )


def test_a_missing_kerb_still_stands_at_a_bend(shoot, town_from, open_road, bare):
    plan = STREET.replace("[600, 0]", "[200, 0], [200, 80]")
    bent = town_from("bent.yaml", plan.format(open_road.look))
    unkerbed = town_from("flat.yaml", plan.format(bare("kerb_m: 0").look))
    look = stage_for(bent).look
    seed = next(s for s in range(99) if variation_of(look, s).surfaces.kerb_gaps == 1)

    def kerb_pixels(x_m):
        start = Pose(x_m, 2, 0, 0)
        pictures = (shoot(town, start=start, look_seed=seed) for town in (bent, unkerbed))
        return (np.abs(np.subtract(*pictures)).max(axis=2) > 8).sum()

    assert kerb_pixels(50) == 0
    assert kerb_pixels(182) > 40


def test_a_seed_gives_one_look_and_no_seed_gives_the_towns_own(shoot, street, bare):
    first, other, again, fixed = (shoot(street, look_seed=seed) for seed in (1, 2, 1, None))
    assert np.array_equal(first, again)
    assert min(np.abs(first - other).mean(), np.abs(first - fixed).mean()) > 10
    assert variation_of(stage_for(bare("variety: 0")).look, 1) == FIXED


def test_the_look_moves_nothing_solid(world, street):
    def crash(look_seed):
        start = stage_for(street).scenery.of_kind("pole")[0].pose.moved(0, -4, math.pi / 2)
        world.start(Scene(street, presets()["WetNoon"], start, (CLASSES,), look_seed=look_seed))
        return [world.step(Control(0, 0.2)) for _ in range(40)], shows(
            world.images()[0], "building"
        )

    (states, buildings), (varied, same_buildings) = crash(None), crash(5)
    assert states == varied and states[-1].collisions
    assert np.array_equal(buildings, same_buildings)


def test_driveways_drop_the_kerb_and_plazas_stand_open(renderer, street):
    stage = stage_for(street)
    driveways, plazas = stage.forecourts
    assert not any(
        plazas.contains(b.footprint().centroid) for b in stage.scenery.of_kind("building")
    )
    assert 0.05 < (plazas & shapely.LineString([(0, 12), (600, 12)])).length / 600 < 0.6

    def darkest(x_m):
        view = View(x_m, 2, 0.5, math.pi / 2, -0.24, 0, 32, 32, 14)
        rows = renderer.render(stage, view, presets()["HardRainNoon"].model_copy(update=DRY)).mean(
            (1, 2)
        )
        return rows.min() / np.median(rows)

    kerb = shapely.LineString([(20, 4.1), (580, 4.1)])
    dropped, raised = (
        [p.centroid.x for p in parts.geoms] for parts in (kerb & driveways, kerb - driveways)
    )
    assert len(dropped) > 5
    assert (
        np.median([darkest(x) for x in dropped])
        > 0.85
        > 0.7
        > np.median([darkest(x) for x in raised])
    )


def test_no_driveway_opens_at_a_bend_or_a_junction(practice):
    turns = [lane for lane in practice.roads.driving if abs(lane.turn_rad) > lane.length_m / 20]
    places = shapely.multipoints(np.concatenate([lane.points[:, :2] for lane in turns]))
    assert shapely.distance(stage_for(practice).forecourts.driveways, places) > 7


def test_the_default_camera_sees_no_body_and_one_further_back_sees_the_bonnet(shoot, open_road):
    assert not shows(shoot(open_road, camera=CLASSES), "car").any()
    behind = Camera(x_m=0.6, z_m=1.5, pitch_deg=0)
    body = shows(shoot(open_road, camera=behind.model_copy(update={"kind": "segmentation"})), "car")
    # The bonnet's edge is about 0.6 m below the camera, at 1.25 m.
    assert body[:, 80].argmax() == pytest.approx(60 + 80 * 0.6 / 1.25, abs=3)
    assert np.array_equal(body, body[:, ::-1])
    red, _, blue = shoot(open_road, camera=behind)[body].mean(axis=0)
    assert blue > red + 30


def test_a_camera_in_the_cabin_sees_out_between_the_pillars(shoot, open_road):
    inside = CLASSES.model_copy(update={"x_m": -0.2, "z_m": 1.25, "pitch_deg": 0})
    body = shows(shoot(open_road, camera=inside), "car")
    assert body[0].all() and body[-1].all() and body[60].any() and not body[55:70, 55:105].any()


def test_segmentation_shows_each_thing_in_its_class_and_no_other_colour(shoot, street):
    image = shoot(street, camera=CLASSES.model_copy(update={"width": 320, "height": 240}))
    seen = {name for name in COLOURS if shows(image, name).any()}
    assert {"road", "road_line", "sidewalk", "building", "vegetation", "pole", "sky"} <= seen
    assert sum(shows(image, name) for name in seen).all()
    assert shows(image, "road")[200:, 120:200].all() and shows(image, "sidewalk")[140, -40]


@pytest.mark.parametrize("kind", ["traffic_light", "stop_sign", "car", "building"])
def test_segmentation_names_a_prop(renderer, practice, kind):
    stage, name = stage_for(practice), kind.replace("stop_", "traffic_")
    prop = stage.scenery.of_kind(kind)[0]
    x_m, y_m, z_m, yaw_rad = prop.pose.moved(-prop.length_m / 2 - 0.8)
    view = View(x_m, y_m, z_m + 0.8 * prop.height_m, yaw_rad, 0, 0, 16, 16, 10)
    assert renderer.segment(stage, view)[8, 8] == TAGS[name]


def test_segmentation_ignores_the_weather(shoot, street):
    clear, stormy = (shoot(street, name, CLASSES) for name in ("ClearNoon", "HardRainNight"))
    assert np.array_equal(clear, stormy)


def test_tags_are_carlas():
    import carla

    labels = carla.CityObjectLabel
    assert (TAGS["road_line"], TAGS["guard_rail"]) == (labels.RoadLines, labels.GuardRail)
    assert len(TAGS) == len(labels.values) - 1  # `Any` is no class
    assert coloured(np.array([[1, 11]], np.uint8)).tolist() == [[[128, 64, 128], [70, 130, 180]]]
