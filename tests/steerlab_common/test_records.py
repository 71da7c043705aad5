import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scenarios.camera import Camera, load_camera
from scenarios.weather import load_weather, load_weathers, presets
from steerlab_common.errors import UserError
from steerlab_common.records import load_yaml


def saved(folder, content, name="my camera é.yaml"):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def test_a_file_saved_on_windows_reads_like_a_clean_one(tmp_path):
    path = saved(tmp_path, "\ufeff# caméra\r\nwidth: 200\r\n\r\nfov_deg: 60\r\n")
    assert load_camera(path) == Camera(width=200, fov_deg=60)


def test_a_leading_zero_is_not_octal(tmp_path):
    assert load_camera(saved(tmp_path, "yaw_deg: 045\nwidth: 0200")) == Camera(
        yaw_deg=45, width=200
    )


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("widht: 200", "unknown key 'widht'. Did you mean 'width'"),
        ("width: 200\nwidth: 300", "line 2: the key 'width' is given twice"),
        ("width: -3", "width: .* got -3"),
        ("y_m: yes", "y_m: .* got 'yes'"),
        ("yaw_deg: 1:30", "yaw_deg: .* got '1:30'"),
        ("fov_deg: .nan", "fov_deg: .*finite"),
        ("width: [1", "line 1"),
        ("width:\xa0200\nheight: 100", "Line 1 has a tab or a no-break space"),
        ("- 1", "expected keys with values"),
        ("", "is empty"),
        ("width: 2".encode("utf-16"), "not UTF-8"),
        ("[" * 500, "nested deeper"),
        ("a: &a [*a]", "expands to more than"),
        (LAUGHS, "expands to more than"),
        (f"a: &a {'x' * 50_000}\nb: [{'*a, ' * 500}]", "expands to more than"),
        ("#" * 1_100_000, "the limit is 1 MB"),
        ("width: !!python/object/apply:os.getcwd []", "could not determine a constructor"),
    ],
    ids=range(17),
)
def test_a_bad_file_is_refused_with_its_name_and_fault(tmp_path, content, message):
    with pytest.raises(UserError, match=f"(?s)my camera é.yaml.*{message}"):
        load_camera(saved(tmp_path, content))


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text("ab1:-[]{}&*!?|'\" \n\t,<", max_size=30))
def test_any_text_is_read_or_refused_in_words(tmp_path_factory, text):
    path = saved(tmp_path_factory.getbasetemp(), text)
    try:
        assert load_yaml(path) is not None
    except UserError as error:
        assert path.name in str(error)


def test_weather_names_ignore_case_and_sets_expand_once():
    names = [weather.name for weather in load_weathers(["NEW", "wetsunset", "clearnoon"])]
    assert names == ["WetSunset", "SoftRainSunset", "MidRainyNoon", "ClearNoon"]
    assert presets()["HardRainNoon"].precipitation_deposits == 90


def test_a_users_weather_changes_its_base_and_cannot_pose_as_a_preset(tmp_path):
    fog = load_weather(saved(tmp_path, "base: wetsunset\nfog_density: 40", "Fog.yml"))
    assert (fog.name, fog.fog_density, fog.sun_altitude_angle) == ("Fog", 40, 15)
    with pytest.raises(UserError, match="built in"):
        load_weather(saved(tmp_path, "fog_density: 40", "clearnoon.yaml"))
