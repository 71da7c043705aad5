import math
import sys

import cv2
import numpy as np
import pytest

from scenarios.camera import Camera
from scenarios.geometry import Pose
from scenarios.roads.lanes import Light
from scenarios.towns import load_town
from scenarios.weather import PARAMETERS, presets
from simulator.embedded.stage import stage_for
from simulator.embedded.view import View
from simulator.embedded.world import EmbeddedWorld
from simulator.world import Control, Scene
from tests.support import run

NOON = presets()["ClearNoon"]
SKY, FAR, ROAD = np.s_[:20, 65:95], np.s_[38:50, 60:100], np.s_[80:, 60:110]
STREET = "look: Town01\nstreets: [{points: [[0, 0], [300, 0]], dead_end: true}]"
IN_LANE = Pose(100, 2, 0, 0)


@pytest.fixture(scope="module")
def street(town_from):
    return stage_for(town_from("street.yaml", STREET))


@pytest.fixture
def shoot(renderer, street):
    def picture(view=None, time_s=0.0, headlights=None, **changes):
        view, weather = view or View.mounted(Camera(), IN_LANE), NOON.model_copy(update=changes)
        return renderer.render(street, view, weather, time_s, headlights=headlights).astype(int)

    return picture


def from_above(pose, height_m):
    """The top of the picture is +x."""
    return View(pose.x_m, pose.y_m, pose.z_m + height_m, 0, -math.pi / 2, 0, 160, 160, 90)


def blueness(pixels):
    return (pixels[..., 2] - pixels[..., 0]).mean()


def is_yellow(image):
    return image[..., 0].astype(int) - image[..., 2] > 70


def test_the_sky_is_blue_the_road_pale_and_the_centre_line_yellow_on_the_left(shoot):
    image = shoot(sun_altitude_angle=90)
    assert image.shape == (120, 160, 3)
    assert blueness(image[SKY]) > 40
    assert 140 < image[ROAD].mean() < 210 and abs(blueness(image[ROAD])) < 30
    assert is_yellow(image[55:, :80]).sum() > 5 and not is_yellow(image[55:, 80:]).any()


def test_the_centre_line_lies_where_the_lens_and_mount_put_it(shoot):
    camera = Camera(width=320, height=320, fov_deg=60, z_m=10, y_m=1, pitch_deg=-90)
    _, columns = np.nonzero(is_yellow(shoot(View.mounted(camera, IN_LANE), cloudiness=100)))
    assert columns.mean() + 0.5 == pytest.approx(160 - 3 / 10 * 160 / math.tan(math.pi / 6), abs=1)


@pytest.mark.parametrize("name", PARAMETERS)
def test_every_weather_parameter_changes_the_picture(shoot, name):
    base = {"fog_density": 30, "precipitation": 20, "sun_altitude_angle": 20}
    changed = shoot(**base | {name: 0 if name == "rayleigh_scattering_scale" else 70})
    assert (np.abs(changed - shoot(**base)).max(axis=2) > 5).mean() > 0.01


def test_a_shadow_falls_away_from_the_sun_and_grows_as_it_sinks(renderer, town_from, tmp_path):
    bare = "{built: 0, fenced: 0, parked: 0, plants_per_100_m: 0, pole_spacing_m: 200}"
    (tmp_path / "bare.yaml").write_text(f"hills_m: 0\nstreet: {bare}\ncountry: {bare}")
    stage = stage_for(town_from("bare.yaml", STREET.replace("Town01", str(tmp_path / "bare.yaml"))))
    view = from_above(stage.scenery.of_kind("pole")[0].pose, 20)

    def shadow(azimuth, altitude):
        """How far it reaches along x, in metres."""
        sunny, opposite = (
            NOON.model_copy(update={"sun_azimuth_angle": angle, "sun_altitude_angle": altitude})
            for angle in (azimuth, azimuth + 180)
        )
        lit, unlit = (renderer.render(stage, view, w)[:, 70:90, 1] for w in (opposite, sunny))
        along_m = (80 - np.nonzero(unlit < 0.93 * lit)[0]) / 4
        return along_m[np.abs(along_m).argmax()]

    assert shadow(0, 45) == pytest.approx(-7.5, abs=1)
    assert shadow(180, 45) == pytest.approx(7.5, abs=1)
    assert shadow(0, 30) == pytest.approx(-13, abs=1.5)


def test_shadows_fall_in_a_town_high_above_the_sea(renderer, odd_lanes):
    stage = stage_for(odd_lanes)
    car = next(car for car in stage.scenery.of_kind("car") if 3.5 < car.pose.y_m < 6)
    view = from_above(car.pose.moved(-2.6), 3)
    suns = (NOON.model_copy(update={"sun_azimuth_angle": angle}) for angle in (0, 180))
    shaded, lit = (renderer.render(stage, view, sun)[82, 80, 1] for sun in suns)
    assert shaded < 0.7 * lit


def test_cloud_greys_the_sky_and_takes_the_shadows_away(shoot):
    above = from_above(IN_LANE, 30)
    moved = [
        np.abs(shoot(above, cloudiness=c, sun_azimuth_angle=90) - shoot(above, cloudiness=c)).mean()
        for c in (0, 60, 100)
    ]
    assert moved[0] > moved[1] > 1 > moved[2]
    assert blueness(shoot(cloudiness=100)[SKY]) < 15


def test_a_low_sun_is_warm(shoot):
    assert blueness(shoot(sun_altitude_angle=10)[:45]) < blueness(shoot()[:45]) - 15


def test_fog_hides_the_distance_more_than_the_road_ahead(shoot):
    clear, foggy = shoot(), shoot(fog_density=90)
    assert foggy[FAR].std() < 0.35 * clear[FAR].std()
    assert is_yellow(foggy[55:]).any()
    assert shoot(fog_density=90, fog_distance=200)[FAR].std() > 0.8 * clear[FAR].std()


def test_fog_falloff_keeps_the_fog_low(shoot):
    deep, low = (shoot(fog_density=60, fog_falloff=falloff) for falloff in (0, 5))
    assert blueness(low[SKY]) > blueness(deep[SKY]) + 30
    assert np.abs(low[ROAD] - deep[ROAD]).max() <= 1


def test_rain_falls_and_wind_slants_it(shoot):
    def slant(wind):
        first, second = (
            shoot(time_s=tick / 30, precipitation=100, wind_intensity=wind) for tick in (0, 1)
        )
        streaks = (first - second)[70:, :, 1]
        assert (np.abs(streaks) > 5).mean() > 0.1
        down, across = np.gradient(streaks)
        return abs((down * across).sum() / (across * across).sum())

    assert slant(100) > 0.25 > 0.1 > slant(0)
    assert np.array_equal(shoot(time_s=1, wind_intensity=0), shoot(wind_intensity=0))


def test_wetness_darkens_the_road_and_puddles_lie_in_patches(shoot):
    above = from_above(IN_LANE._replace(y_m=0), 4)
    dry, wet = shoot(above, cloudiness=100), shoot(above, cloudiness=100, wetness=100)
    assert wet.mean() < 0.8 * dry.mean()
    above = from_above(IN_LANE._replace(y_m=0), 25)
    wet, *puddled = (shoot(above, wetness=100, precipitation_deposits=p) for p in (0, 40, 90))
    some, more = ((wet - image)[:, 70:90, 1] > 5 for image in puddled)
    assert 0.02 < some.mean() < more.mean() < 0.95
    assert more[some].all()


def test_dust_is_brown_and_hides_the_distance(shoot):
    dusty = shoot(dust_storm=100)
    assert blueness(dusty[SKY]) < -40
    assert dusty[FAR][..., 1].std() < 0.5 * shoot()[FAR][..., 1].std()


def test_night_is_dark_but_for_the_headlights(shoot, world, street):
    unlit = shoot(sun_altitude_angle=-90)
    assert unlit.mean() < 0.3 * shoot().mean()
    world.start(Scene(street.town, NOON, IN_LANE, (Camera(),)))
    world.set_weather(presets()["ClearNight"])
    (lit,) = world.images()
    assert lit[ROAD].mean() > unlit[ROAD].mean() + 40
    assert lit[SKY].mean() < 30


def test_a_traffic_light_shows_the_colour_that_the_world_reports(world, practice):
    post = stage_for(practice).scenery.of_kind("traffic_light")[0]
    start = post.pose.moved(-8)
    camera = Camera(pitch_deg=14, fov_deg=20)
    world.start(Scene(practice, presets()["CloudyNoon"], start, (camera,), 0, cycle_lights=True))
    shown = {}
    for _ in range(45 * 30):
        world.step(Control(0, brake=1))
        if world.light(post.signal) not in shown:
            shown[world.light(post.signal)] = world.images()[0][:, 80].astype(int)
    for light, colour in {
        "red": (255, 40, 30),
        "yellow": (255, 200, 30),
        "green": (40, 255, 130),
    }.items():
        seen = {name for name, column in shown.items() if np.abs(column - colour).sum(1).min() < 70}
        assert seen == {Light(light)}


def test_a_stop_sign_faces_its_traffic(renderer, practice):
    stage = stage_for(practice)
    sign = stage.scenery.of_kind("stop_sign")[0]
    image = renderer.render(stage, View.mounted(Camera(), sign.pose.moved(-6)), NOON).astype(int)
    assert (image[:45, 70:90, 0] > 3 * image[:45, 70:90, 1]).sum() > 30


def test_the_bridge_is_overhead_from_below_and_underfoot_from_above(renderer, overpass):
    stage, up = stage_for(overpass), Camera(x_m=0, pitch_deg=90, fov_deg=20)
    below, above = (
        renderer.render(stage, View.mounted(up, Pose(0, 0, z, 0)), NOON) for z in (0, 9)
    )
    assert blueness(below.astype(int)) < 20 and below.mean() < 100 < above.mean()


@pytest.mark.parametrize("name", ["overpass", "odd_lanes", "carla"])
def test_the_road_has_no_holes_and_no_grass(renderer, request, name):
    fixture = request.getfixturevalue
    town = load_town("Town04", fixture("carla_maps")) if name == "carla" else fixture(name)
    stage, down = stage_for(town), Camera(width=16, height=16, x_m=0, pitch_deg=-90, fov_deg=60)
    overcast = NOON.model_copy(update={"cloudiness": 100})
    places = [
        lane.pose(point)
        for lane in town.roads.driving
        for point in range(4, len(lane.points) - 4, 12)
        if lane.width_m[point] > 3
    ]
    # Sampled evenly, and fully where the levels meet.
    for pose in places[:: 1 + len(places) // 150] + [p for p in places if math.hypot(*p[:2]) < 50]:
        image = renderer.render(stage, View.mounted(down, pose), overcast).astype(int)
        assert (image[..., 1] <= image[..., 0] + 4).all() and image.min() > 40, pose


def test_pictures_do_not_jump_where_the_choice_of_triangles_or_the_shadow_map_changes(shoot):
    for x_m in (62.5, 97.5, 101.6, 141.6):
        before, after = (
            shoot(View(x_m + step_m, 2, 1.6, 0, -0.17, 0, 160, 120, 90))
            for step_m in (-0.001, 0.001)
        )
        assert (np.abs(before - after).max(axis=2) > 20).mean() < 0.01


def test_a_picture_does_not_depend_on_what_was_drawn_before(world, street, practice):
    def film(world):
        world.start(Scene(street.town, presets()["MidRainSunset"], IN_LANE, Camera().with_sides()))
        return [
            (world.step(Control(0.1, 0.2)), np.stack(world.images()).tobytes()) for _ in range(5)
        ]

    fresh = EmbeddedWorld()
    first = film(fresh)
    for weather in ("ClearNight", "WetNoon"):
        start = practice.roads.driving[0].pose(0)
        world.start(Scene(practice, presets()[weather], start, (Camera(width=64, height=48),)))
        world.images()
    fresh.close()
    assert film(world) == first


@pytest.mark.parametrize("weather", ["ClearNoon", "WetSunset"])
def test_leaving_out_unseen_rows_changes_none_of_the_others(world, street, weather):
    def picture(unseen_top):
        scene = Scene(street.town, presets()[weather], IN_LANE, (Camera(),), unseen_top=unseen_top)
        world.start(scene)
        return world.images()[0]

    whole, part, again = picture(0), picture(0.35), picture(0)
    assert np.array_equal(part[42:], whole[42:]) and np.array_equal(again, whole)
    assert part[:40].any() == (weather == "WetSunset")


def test_asking_twice_gives_the_same_picture_until_something_changes(world, street):
    world.start(Scene(street.town, NOON, IN_LANE, (Camera(),)))
    first = world.images()[0].copy()
    world.images()[0][:] = 0
    assert np.array_equal(world.images()[0], first)
    world.step(Control(0))
    moved = world.images()[0]
    world.set_weather(presets()["WetNoon"])
    assert not np.array_equal(moved, first) and not np.array_equal(world.images()[0], moved)


def test_the_gallery_is_the_same_however_many_threads_draw_it(tmp_path):
    flags = ("--town", "practice", "--weather", "WetSunset", "HardRainNight", "--out")
    for threads in "02":
        done = run(
            "simulator.gallery", *flags, f"{threads}.png", cwd=tmp_path, LP_NUM_THREADS=threads
        )
        assert done.returncode == 0, done.stderr
    assert "steerlab collect --town practice" in done.stdout.splitlines()[-1]
    assert (tmp_path / "0.png").read_bytes() == (tmp_path / "2.png").read_bytes()
    sunset, night = np.split(cv2.imread(str(tmp_path / "0.png")), 2)
    assert sunset.mean() > 2 * night.mean() > 20


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux finds OpenGL through EGL")
def test_without_opengl_the_message_names_the_package(tmp_path):
    no_driver = {"__EGL_VENDOR_LIBRARY_FILENAMES": str(tmp_path / "none.json")}
    done = run("simulator.gallery", "--town", "Practice", cwd=tmp_path, **no_driver)
    assert done.returncode == 2
    assert "libgl1-mesa-dri" in done.stderr and "Traceback" not in done.stderr
    assert list(tmp_path.iterdir()) == []
