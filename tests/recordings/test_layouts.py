"""Logs with other columns, logs that name no pictures, Leaderboard routes, and DataFrames."""

import gzip
import json

import numpy as np
import pandas as pd
import PIL.Image
import pytest

from recordings.episode import decode_image, encode_image
from recordings.imports import import_logs, import_table
from recordings.mix import draw_sample
from recordings.store import list_episodes
from steerlab_common.errors import UserError
from tests.support import run


def rows(data):
    return pd.read_parquet(data / "episodes")


def left_out(result):
    return {line: fault.reason for line, fault in result.remarks[0].left_out.items()}


@pytest.mark.parametrize(
    ("case", "seen", "columns"),
    [
        ("other-names", "no 'image' column. Its columns are 1 'cam_path', 2 ", ["image=cam_path"]),
        (
            "no-header",
            "and no 'steer' column. Its columns are 1 '0.jpg', 2 ",
            ["image=1", "steer=2"],
        ),
    ],
)
def test_the_logs_of_the_cases(tmp_path, shared_cases, case, seen, columns):
    with pytest.raises(UserError, match=seen):
        import_logs(shared_cases / "logs" / case, out=tmp_path / "data")
    done = run(
        "recordings", "import", shared_cases / "logs" / case, "--columns", *columns, cwd=tmp_path
    )
    assert done.stdout.splitlines()[-1].endswith("steerlab recordings show data"), done.stderr
    assert rows(tmp_path / "data").steer.tolist() == [0.02, -0.1]


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("Cam Path,Wheel,V\n0.png,0.1,5\n1.png,-0.2,5\n", {"image": "cam_path", "steer": "WHEEL"}),
        ("Lap 2, dry\nCam,Wheel,V\n0.png,0.1,5\n1.png,-0.2,5\n", {"image": 1, "steer": 2}),
        ("Lap 2, dry\n\n0.png,0.1,5\n1.png,-0.2,5\n", {"image": 1, "steering": 2}),
        ("image,steer,steer\n0.png,0.9,0.1\n1.png,0.9,-0.2\n", {"steer": 3}),
        ("image,steer,smooth\n0.png,0.9,0.1\n1.png,0.9,-0.2\n", "steer=smooth"),
        ("0,1\n0.png,0.1\n1.png,-0.2\n", {"image": 1, "steer": 2}),
        ("0.png;0,1\n1.png;-0,2\n", {"image": 1, "steer": 2}),
        ("0.png 0.1\n1.png  -0.2\n", {"image": 1, "steer": 2}),
        ("# cam steer\n0.png 0.1\n1.png -0.2\n", {"image": "cam"}),
    ],
)
def test_columns_by_name_or_position(tmp_path, make_log, text, columns):
    log = make_log(tmp_path / "run/log.txt", text, ["0.png", "1.png"])
    result = import_logs(log, columns=columns, out=tmp_path / "data")
    assert rows(tmp_path / "data").steer.tolist() == [0.1, -0.2]
    assert len(left_out(result)) == text.count("Lap")


def test_a_bad_first_row_is_not_taken_for_a_header(tmp_path, make_log):
    log = make_log(tmp_path / "run/log.csv", "#N/A,0.5\n0.25,0.5\n", ["0.png", "1.png"])
    result = import_logs(log, columns="steer=1", pictures="{}.png", out=tmp_path / "data")
    assert left_out(result) == {1: "steer is not a number"}
    assert rows(tmp_path / "data").image.tolist() == [log.with_name("1.png").read_bytes()]


def test_a_column_can_be_given_its_unit(tmp_path, make_log):
    log = make_log(tmp_path / "run/log.csv", "image,steer,speed\n0.png,0,5\n", ["0.png"])
    import_logs(log, columns="speed_mps=speed", out=tmp_path / "data")
    assert rows(tmp_path / "data").speed_kmh.tolist() == [18]


@pytest.mark.parametrize(
    ("text", "said", "cause"),
    [
        ("cam,steer\n0.png,0\n", {"columns": "image=camera"}, "no 'camera' column.*1 'cam', 2 "),
        ("cam,steer\n0.png,0\n", {"columns": "imgae=cam"}, "Did you mean 'image'"),
        ("cam,steer\n0.png,0\n", {"columns": "image=3"}, "no '3' column"),
        ("cam,steer\n0.png,0\n", {"columns": ["image=1", "steer=1"]}, "no numbers in column 1"),
        ("cam,steer\n0.png,0\n", {"columns": ["image=cam", "town=1"]}, "two meanings"),
        ("cam,steer\n0.png,0\n", {"columns": "image=1", "pictures": "{}.png"}, "has no effect"),
        ("0.png,0,25\n", {"columns": ["image=1", "steer=2"]}, "both fields and decimals"),
        ("steer\n0\n", {"pictures": "0.png"}, "one picture for all rows"),
        ("steer\n0\n", {"pictures": "{frame}.png"}, "no 'frame' column"),
        ("steer\n0\n", {"pictures": "{row:03d}.png"}, "such as '000.png', and its folder has none"),
    ],
)
def test_columns_that_do_not_fit_are_refused(tmp_path, make_log, text, said, cause):
    with pytest.raises(UserError, match=cause):
        import_logs(make_log(tmp_path / "run/a.csv", text, ["0.png"]), out=tmp_path / "d", **said)


@pytest.mark.parametrize(
    ("pattern", "numbers", "first"),
    [
        ("rgb/{row:03d}.png", range(6), 0),
        ("rgb/%03d.png", range(1, 7), 1),
        ("rgb/{:03}.png", range(6), 0),
        ("rgb/{row:03d}.png", range(7), None),
        ("rgb/{row+40:03d}.png", range(99), 40),
        ("rgb/{Frame:03d}.png", range(99), 20),
        ("rgb/{row:03d}.png", range(1, 6), None),
        ("rgb/{row:03d}.png", range(18), None),
        ("rgb/{row:03d}.png", range(2), None),
    ],
)
def test_row_n_is_picture_n(tmp_path, make_log, pattern, numbers, first):
    text = "frame,steer\n20,0\n\n21,0.1\n22\n=======\n23,nan\n24,0.4\n25.0,0.5\n"
    log = make_log(tmp_path / "run/log.csv", text, [f"rgb/{n:03d}.png" for n in numbers])
    if first is None:
        with pytest.raises(UserError, match="6 rows, and its pictures are numbered neither"):
            import_logs(log, pictures=pattern, out=tmp_path / "data")
        return
    import_logs(log, pictures=pattern, out=tmp_path / "data")
    got = rows(tmp_path / "data")
    assert got.steer.tolist() == [0, 0.1, 0.4, 0.5]
    files = [log.parent / f"rgb/{first + row:03d}.png" for row in (0, 1, 4, 5)]
    assert got.image.tolist() == [file.read_bytes() for file in files]


def test_a_bare_list_of_labels(tmp_path, make_log):
    log = make_log(tmp_path / "run/steer.txt", "0\nnan\n-1e-1\n", ["0.png", "1.png", "2.png"])
    import_logs(log, columns="steer=1", pictures="{}.png", out=tmp_path / "data")
    assert rows(tmp_path / "data").steer.tolist() == [0, -0.1]


MATRIX = [[0, -1, 0, 12.5], [1, 0, 0, -3], [0, 0, 1, 0], [0, 0, 0, 1]]
COMMON = {"speed": 5, "throttle": 0.75, "brake": False, "theta": float("nan"), "x": 7.0, "y": 8.0}
LAYOUTS = {
    "Learning by Cheating": ("rgb/{:04d}.png", "measurements/{:04d}.json", "command", str),
    "TransFuser": ("rgb/{:04d}.png", "measurements/{:04d}.json", "command", json.dumps),
    "CARLA Garage": ("rgb/{:04d}.jpg", "measurements/{:04d}.json.gz", "command", json.dumps),
    "InterFuser": ("rgb_front/{:04d}.jpg", "measurements/{:04d}.json", "command", json.dumps),
    "Bench2Drive": (
        "camera/rgb_front/{:05d}.jpg",
        "anno/{:05d}.json.gz",
        "command_near",
        json.dumps,
    ),
}


@pytest.fixture
def make_route(make_log):
    def write(route, layout="CARLA Garage", label="steer"):
        picture, measurement, command, as_text = LAYOUTS[layout]
        make_log(route / "results.json", "{}", [picture.format(frame) for frame in range(7)])
        for frame, number in enumerate([-1, 1, 2, 3, 4, 5, 6]):
            values = COMMON | {label: frame / 10 - 1e-5, command: number, "command_far": 1}
            values |= {"ego_matrix": MATRIX} if layout in ("TransFuser", "CARLA Garage") else {}
            file, content = route / measurement.format(frame), as_text(values).encode()
            file.parent.mkdir(exist_ok=True)
            file.write_bytes(gzip.compress(content) if file.suffix == ".gz" else content)
        return route

    return write


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_route_of_each_leaderboard_agent(tmp_path, make_route, layout):
    route = make_route(tmp_path / "routes_town10_long_w3", layout)
    (episode,) = import_logs(route, out=tmp_path / "data").episodes
    info, got = episode.info, rows(tmp_path / "data")
    assert (info.simulator, info.town, info.maneuver) == ("carla", "Town10HD", "unlabelled")
    assert got.steer.tolist() == [frame / 10 - 1e-5 for frame in range(7)]
    assert " ".join(got.command) == "follow left right straight follow lane_left lane_right"
    assert got.loc[3, ["speed_kmh", "throttle", "brake"]].tolist() == [18, 0.75, 0]
    assert got.image[3] == (route / LAYOUTS[layout][0].format(3)).read_bytes()
    pose = {"TransFuser": [12.5, -3, 90], "CARLA Garage": [12.5, -3, 90], "Bench2Drive": [7, 8]}
    assert got.loc[3, ["x_m", "y_m", "yaw_deg"]].dropna().tolist() == pose.get(layout, [])


def test_a_folder_of_many_routes_with_damaged_frames(tmp_path, make_route):
    first = make_route(tmp_path / "set/Accident/Town01_route0")
    make_route(tmp_path / "set/Parking/Town12_route4")
    files = sorted(first.glob("measurements/*"))
    files[1].write_bytes(files[1].read_bytes()[:-9])
    files[2].write_bytes(gzip.compress(b"[1]"))
    files[3].write_bytes(gzip.compress(b" " * 17_000_000))
    (first / "rgb/0004.jpg").unlink()
    result = import_logs(tmp_path / "set", out=tmp_path / "data")
    causes = ["damaged", "damaged", "larger than 16 MB", "picture is not in"]
    assert all(cause in left_out(result)[frame] for frame, cause in enumerate(causes, 1))
    assert f"{first}, frame 1: left out" in next(result.remarks[0].messages())
    got = rows(tmp_path / "data")
    assert got.town.value_counts().to_dict() == {"Town12": 7, "Town01": 3}
    assert got.maneuver.isna().all()
    assert import_logs(tmp_path / "set", out=tmp_path / "data").already_there == 10


def test_a_route_with_other_keys(tmp_path, make_route):
    route = make_route(tmp_path / "route", label="wheel")
    with pytest.raises(UserError, match=r"no 'steer', only speed, .*wheel.*import_table"):
        import_logs(route, out=tmp_path / "data")
    (route / "rgb").rename(route / "front")
    with pytest.raises(UserError, match="--columns image=FOLDER"):
        import_logs(route, out=tmp_path / "data")
    import_logs(route, columns=["steer=wheel", "image=front"], out=tmp_path / "data")
    assert len(rows(tmp_path / "data")) == 7


def test_a_dataframe_of_paths(tmp_path, make_log):
    make_log(tmp_path / "run/notes.txt", "", ["a/1.png", "a/2.png", "a/3.png"])
    table = pd.DataFrame(
        {"file": ["a/1.png", tmp_path / "run/a/2.png", "a/3.png", None], "brake": True}
        | {"wheel": np.float32([0.5, -0.25, np.nan, 0]), "lidar": [np.zeros(3)] * 4}
    )
    said = {"columns": {"steer": "wheel"}, "town": "Town03", "out": tmp_path / "data"}
    result = import_table(table, tmp_path / "run", **said)
    assert left_out(result) == {2: "it has no steer", 3: "it has no image"}
    got = rows(tmp_path / "data")
    assert got[["steer", "brake", "town"]].to_numpy().tolist() == [
        [0.5, 1, "Town03"],
        [-0.25, 1, "Town03"],
    ]
    assert import_table(table, tmp_path / "run", **said).already_there == 2
    with pytest.raises(UserError, match="The DataFrame has no 'steer' column"):
        import_table(table, out=tmp_path / "data")


def test_a_dataframe_of_pictures_in_memory(tmp_path):
    rgb = np.random.default_rng(0).integers(0, 256, (3, 8, 12, 3), np.uint8)
    pictures = [
        rgb[0],
        PIL.Image.fromarray(rgb[1]),
        encode_image(rgb[2], "segmentation"),
        rgb[0] / 255,
    ]
    result = import_table(pd.DataFrame({"image": pictures, "steer": 0.1}), out=tmp_path)
    assert np.array_equal([decode_image(image) for image in rows(tmp_path).image], rgb)
    assert "DataFrame, row 3: left out: a picture is a path" in next(result.remarks[0].messages())


def test_a_shuffled_split_of_a_dataframe_keeps_its_neighbours_apart(tmp_path):
    pictures = [np.full((4, 4, 3), (0, *divmod(n, 256)), np.uint8) for n in range(800)]
    table = pd.DataFrame({"image": pictures, "steer": np.arange(800) / 1000}).sample(
        frac=1, random_state=0
    )
    for part in (table[:640], table[640:]):
        import_table(part, out=tmp_path)
    sample = draw_sample(list_episodes(tmp_path), None, None, 0)
    sample = sample.merge(rows(tmp_path), on=["episode", "frame"])
    train, held = (
        sample.steer[sample.split == name].to_numpy() for name in ("train", "validation")
    )
    assert np.abs(held[:, None] - train).min() > 0.0155
