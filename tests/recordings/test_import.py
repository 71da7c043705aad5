import shutil

import numpy as np
import pandas as pd
import PIL.Image
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recordings import imports
from recordings.episode import encode_image
from recordings.exports import export_dataset
from recordings.imports import import_logs
from recordings.logs.columns import read_cell
from recordings.logs.labels import Source
from recordings.logs.table import Columns
from recordings.logs.text import read_log
from recordings.mix import draw_sample
from recordings.store import list_episodes
from scenarios.camera import Camera
from scenarios.segmentation import coloured
from steerlab_common.errors import UserError


def rows(data):
    return pd.read_parquet(data / "episodes")


def files(data):
    return {path.name: path.read_bytes() for path in (data / "episodes").iterdir()}


def left_out(result):
    return {line: fault.reason for line, fault in result.remarks[0].left_out.items()}


@pytest.fixture
def plain_log(tmp_path, make_log):
    """A log of `count` frames whose steering is the frame's number in thousandths."""

    def write(folder, count, **columns):
        names = [f"{number}.png" for number in range(count)]
        table = pd.DataFrame({"image": names, "steer": np.arange(count) / 1000} | columns)
        return make_log(tmp_path / folder / "data.csv", table.to_csv(index=False), names)

    return write


def with_semicolons(text):
    return (
        text.replace(", ", ";") if ", 7,89" in text else text.replace(",", ";").replace("\t", ";")
    )


@pytest.mark.parametrize(
    "resave",
    [
        str,
        with_semicolons,
        lambda text: "\ufeff" + text,
        lambda text: text.replace("center,left", "CENTER,Left").replace("steering", "Steering"),
        lambda text: "\n" + text.replace("\n", "\n,,,,,,\n\n", 3),
        lambda text: "Lake track, second try\n" + text,
    ],
    ids=["as is", "semicolons", "BOM", "header case", "empty rows", "title"],
)
def test_every_spelling_of_a_udacity_log(tmp_path, shared_data, resave):
    folder = shared_data / "driving-logs"
    expected = pd.read_csv(folder / "expected.csv")
    logs = sorted(set(folder.glob("*.csv")) - {folder / "expected.csv"})
    assert len(logs) == 14
    shutil.copytree(folder / "IMG", tmp_path / "IMG")
    for log in logs:
        (tmp_path / "driving_log.csv").write_bytes(resave(log.read_bytes().decode()).encode())
        result = import_logs(tmp_path / "driving_log.csv", out=tmp_path / log.stem)
        got = rows(tmp_path / log.stem)
        for ours, theirs in (("image", "center"), ("image_left", "left"), ("image_right", "right")):
            assert got[ours].tolist() == [(folder / name).read_bytes() for name in expected[theirs]]
        numbers = expected[["steering", "throttle", "brake", "time_s"]].to_numpy()
        assert np.array_equal(got[["steer", "throttle", "brake", "time_s"]], numbers), log.name
        assert np.allclose(got.speed_kmh, expected.speed * 1.609344)
        assert got.episode.factorize()[0].tolist() == expected.recording.tolist()
        assert got[["maneuver", "command", "town", "steer_left"]].isna().all(axis=None)
        info = result.episodes[0].info
        assert (info.full_lock_deg, info.simulator, info.camera) == (25, "udacity", None)
        assert (info.side_cameras, info.has_commands, info.margins) == (True, False, (0, 0))


def test_decimal_commas_without_spaces_are_read_only_where_certain(tmp_path, make_log):
    numbers = ["-0,05,0,73,0,35,1,2", "0,1,0,0,5", "0,0,0,7,89E-05", "1,1,0,30"]
    names = [[f"{camera}{n}.jpg" for camera in "clr"] for n in range(4)]
    text = "".join(f"{','.join(row)},{cells}\n" for row, cells in zip(names, numbers, strict=True))
    log = make_log(tmp_path / "run/driving_log.csv", text, np.ravel(names))
    result = import_logs(log, out=tmp_path / "data")
    assert rows(tmp_path / "data").steer.tolist() == [-0.05, 0, 1]
    (message,) = result.remarks[0].messages()
    assert "line 2: left out: it is ambiguous" in message


@pytest.mark.parametrize("cell", ["-1200.5", "−1200,5", "-1,200.5", "-1.200,5", "-1 200,5"])
def test_spellings_of_a_number(cell):
    assert read_cell("x_m", cell) == -1200.5


def test_many_lines_with_one_fault_share_a_message(tmp_path, plain_log):
    log = plain_log("run", 20)
    for number in {*range(20)} - {5, 7}:
        (log.parent / f"{number}.png").unlink()
    first, others = import_logs(log, out=tmp_path / "data").remarks[0].messages()
    assert "line 2: left out" in first
    assert others.endswith("likewise lines 3-6, 8, 10-21")


def test_a_comma_in_a_udacity_folder_name(tmp_path, make_log):
    paths = ",".join(rf"C:\Users\a, b\IMG\{camera}.jpg" for camera in "clr")
    pictures = [f"IMG/{camera}.jpg" for camera in "clr"]
    import_logs(make_log(tmp_path / "x.csv", f"{paths},0.5,1,0,9\n", pictures), out=tmp_path / "d")
    assert rows(tmp_path / "d").steer.tolist() == [0.5]


def test_frames_are_ordered_by_number_and_prevelocity_moves_up_a_row(tmp_path, make_log):
    header = "image,throttle,steer,brake,prevelocity\n"
    names = ["1.png", "10.png", "2.png"]
    log = make_log(tmp_path / "a/data.csv", "image,steer\n1.png,.1\n10.png,1\n2.png,.2\n", names)
    import_logs(log, out=tmp_path / "sorted")
    assert rows(tmp_path / "sorted").steer.tolist() == [0.1, 0.2, 1]
    log.write_text(f"{header}1.png,1,0,0,0\n10.png,1,0,0,8\n\n2.png,1,0,0,7\n")
    (episode,) = import_logs(log, out=tmp_path / "data").episodes
    assert episode.read()["speed_kmh"].to_pylist() == [7, 8, None]
    assert (episode.info.full_lock_deg, episode.info.simulator) == (70, None)


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("image_id,throttle,steer,brake,velocity,timestamp", "rgb/{n}.png,1,-0.5,0,3,{t}"),
        (
            "rgb_path,mask_path,timestamp,throttle,steer,brake,speed,heading,estado,x,y,z",
            "/rgb/{n}.png,/masks/{n}.png,{t},1,-0.5,0,3,90,2,10,20,0",
        ),
    ],
)
def test_carla_layouts_part_at_pauses_and_guess_no_speed(tmp_path, make_log, header, row):
    times = [100, 100.033, 100.066, 105, 105.033, 0, 0.033]
    text = "\n".join([header, *(row.format(n=n, t=t) for n, t in enumerate(times))])
    log = make_log(tmp_path / "run/dataset.csv", text, [f"rgb/{n}.png" for n in range(7)])
    source = Source(camera=Camera(width=24, height=16), town="Town01", simulator="CARLA")
    result = import_logs(log.parent, source, tmp_path / "data")
    assert [episode.info.frames for episode in result.episodes] == [3, 2, 2]
    got = rows(tmp_path / "data")
    assert got.time_s.tolist() == times
    assert set(zip(got.steer, got.town, got.simulator, strict=True)) == {(-0.5, "Town01", "carla")}
    assert got.speed_kmh.isna().all()
    assert "speed_kmh" in result.remarks[0].notes[0]
    with pytest.raises(UserError, match="24x16, but the camera is 160x120"):
        import_logs(log, Source(camera=Camera()), tmp_path / "other")


def test_maneuvers_from_a_column_are_kept_listed_and_mapped(tmp_path, plain_log, caplog):
    log = plain_log("run", 8, maneuver=["Turn Left"] * 2 + ["recta"] * 3 + ["Zig", "zig", ""])
    result = import_logs(log, Source(rename={"RECTA": "forward"}), tmp_path / "data")
    found = [(episode.info.maneuver, episode.info.frames) for episode in result.episodes]
    assert found == [("turn_left", 2), ("forward", 3), ("Zig", 2), ("unlabelled", 1)]
    assert "own names: Zig (2)" in caplog.text
    with pytest.raises(UserError, match="Did you mean 'forward'"):
        import_logs(log, Source(rename={"recta": "foward"}), tmp_path / "other")


@pytest.mark.parametrize("said", [{"maneuver": "Unlabelled"}, {"map": "zig=UNLABELLED"}])
def test_unlabelled_in_any_case_is_no_maneuver(tmp_path, plain_log, caplog, said):
    log = plain_log("run", 2, maneuver=["Zig", "UnLabelled"])
    (episode,) = import_logs(log, out=tmp_path / "data", **said).episodes
    assert episode.info.maneuver == "unlabelled"
    assert rows(tmp_path / "data").maneuver.isna().all()
    assert "own names" not in caplog.text


def test_a_rename_with_no_effect_is_refused_before_anything_is_stored(tmp_path, plain_log):
    plain_log("set/curva", 2)
    plain_log("set/other", 2, maneuver="recta")
    renames = ["curva=turn_left", "Recta=forward"]
    for said, cause in (
        ({"map": [*renames, "rectas=forward"]}, "--map has no effect on 'rectas'"),
        ({"map": renames, "maneuver": "forward"}, "--map has no effect with --maneuver"),
        ({"map": [*renames, "curva=turn_right"]}, "'curva' is given twice"),
    ):
        with pytest.raises(UserError, match=cause):
            import_logs(tmp_path / "set", out=tmp_path / "data", **said)
    assert list_episodes(tmp_path / "data") == []
    import_logs(tmp_path / "set", out=tmp_path / "data", map=renames)
    assert set(rows(tmp_path / "data").maneuver) == {"turn_left", "forward"}


def test_a_jpeg_is_left_out_however_it_was_cut(tmp_path, make_log):
    names = [f"{number}.jpg" for number in range(6)]
    log = make_log(tmp_path / "run/data.csv", "image,steer\n" + ",0\n".join([*names, ""]), names)
    whole, end = log.with_name("0.jpg").read_bytes(), b"\xff\xd9"
    half = whole[:-150]
    kept = [whole + bytes(99), whole[:-2] + b"padded by a webcam" + end]
    cut = [half, half + end, half + bytes(3000), half + bytes(3000) + end]
    for name, content in zip(names, kept + cut, strict=True):
        log.with_name(name).write_bytes(content)
    assert list(left_out(import_logs(log, out=tmp_path / "data"))) == [4, 5, 6, 7]


def test_pictures_of_other_kinds(tmp_path, make_log):
    names = ["grey.jpg", "cmyk.jpg", "progressive.jpg", "wide.jpg", "wide.png", "bitmap.bmp"]
    log = make_log(tmp_path / "run/data.csv", "image,steer\n" + ",0\n".join([*names, ""]))
    for name, mode in zip(names, ["L", "CMYK", *["RGB"] * 4], strict=True):
        picture = PIL.Image.new(mode, (4097 if "wide" in name else 24, 16))
        picture.save(log.with_name(name), progressive="progressive" in name)
    reasons = left_out(import_logs(log, out=tmp_path / "data"))
    assert [reason.split()[3] for reason in reasons.values()] == ["over", "over", "damaged,"]


def test_the_cut_pictures_of_the_cases(tmp_path, shared_cases, caplog):
    with pytest.raises(UserError, match="damaged"):
        import_logs(shared_cases / "logs/cut-pictures", out=tmp_path)
    assert caplog.text.count("left out: the picture is damaged") == 2


def test_one_picture_under_many_names_arrives_as_often_and_no_more(tmp_path, plain_log):
    log = plain_log("run", 120, steer=0)
    for picture in log.parent.glob("[1-9]*.png"):
        shutil.copy(log.with_name("0.png"), picture)
    for _ in range(2):
        import_logs(log, out=tmp_path / "data")
        assert len(rows(tmp_path / "data")) == 120


def test_a_camera_must_be_of_its_pictures_kind(tmp_path, plain_log):
    log, rgb = plain_log("run", 1), Camera(width=24, height=16)
    segmentation = Camera(width=24, height=16, kind="segmentation")
    with pytest.raises(UserError, match="shows no road"):
        import_logs(log, camera=segmentation, out=tmp_path / "data")
    classes = coloured(np.random.default_rng(0).integers(0, 4, (16, 24), np.uint8))
    log.with_name("0.png").write_bytes(encode_image(classes, "segmentation"))
    with pytest.raises(UserError, match="Add 'kind: segmentation'"):
        import_logs(log, camera=rgb, out=tmp_path / "data")
    import_logs(log, camera=segmentation, out=tmp_path / "data")
    export = export_dataset(tmp_path / "data", tmp_path / "export")
    (episode,) = import_logs(export, out=tmp_path / "back").episodes
    assert episode.info.camera == segmentation
    assert np.array_equal(episode.decode(episode.read()["image"][0].as_py()), classes)


def test_a_folder_per_maneuver(tmp_path, plain_log):
    for folder in ("set/Forward/run 1", "set/Forward/run 2", "set/curva"):
        plain_log(folder, 3)
    (tmp_path / "set/notes.csv").write_text("driver,mood\n")
    import_logs(tmp_path / "set", out=tmp_path / "data")
    assert rows(tmp_path / "data").maneuver.value_counts().to_dict() == {"forward": 6, "curva": 3}


@pytest.mark.parametrize(("columns", "gap"), [({}, 15), ({"timestamp": np.arange(400) / 20}, 20)])
def test_validation_keeps_a_gap_from_training(tmp_path, plain_log, columns, gap):
    log = plain_log("run", 400, maneuver=["forward"] * 250 + ["turn_left"] * 150, **columns)
    episodes = import_logs(log, out=tmp_path / "data").episodes
    for seed in range(3):
        sample = draw_sample(episodes, None, None, seed).merge(rows(tmp_path / "data"))
        number = (sample.steer * 1000).round().to_numpy()
        held = (sample.split == "validation").to_numpy()
        assert held.sum() >= 15
        assert np.abs(number[held, None] - number[~held]).min() > gap


def test_every_row_is_imported_or_named_by_its_line(tmp_path, make_log):
    (tmp_path / "run").mkdir()
    secret = make_log(tmp_path / "secret.csv", "", ["secret.png"]).with_suffix(".png")
    (tmp_path / "run/link.png").symlink_to(secret)
    lines = {
        "1.png,0.1": None,
        "2.png,left": "not a number",
        "2.png,nan": "has no steer",
        "2.png,1.5": "outside -1 to 1",
        "2.png,0.5,3": "2 fields",
        "=======": "not a row",
        "1.png,0.1 ": "repeats",
        "absent.png,0": "not in the log's folder",
        "cut.png,0": "damaged",
        "cut.jpg,0": "damaged",
        "../secret.png,0": "outside the log's folder",
        f"{secret},0": "not in the log's folder",
        "link.png,0": "leads outside",
        "3.PNG,0.3": None,
    }
    pictures = ["1.png", "2.png", "3.png", "cut.png", "cut.jpg"]
    log = make_log(tmp_path / "run/data.csv", "\n".join(["image,steer", *lines]), pictures)
    for cut in log.parent.glob("cut.*"):
        cut.write_bytes(cut.read_bytes()[:-40])
    reasons = left_out(import_logs(log, out=tmp_path / "data"))
    assert rows(tmp_path / "data").steer.tolist() == [0.1, 0.3]
    assert len(reasons) == len(lines) - 2
    assert all(why in reasons[line] for line, why in enumerate(lines.values(), 2) if why)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("image,throttle\n1.png,1\n", "no 'steer' column. Its columns are 1 'image', 2 'throttle'"),
        ("image,steer\n", "no rows"),
        ("image,steer\n2.png,0\n", "line 2: the picture is not in"),
        ("image,steer,Steer\n1.png,0,0\n", "both name the steer column"),
        ('image,steer\n"1.png,0\n1.png,0\n', "line 2: a quotation mark"),
        ("image,steer\n1.png,0.5\n2.png,12\n3.png,-20\n4.png,7\n", "--full-lock"),
    ],
)
def test_an_unusable_log_is_refused_and_adds_nothing(tmp_path, make_log, text, cause):
    with pytest.raises(UserError, match=cause):
        import_logs(make_log(tmp_path / "run/data.csv", text, ["1.png"]), out=tmp_path / "data")
    assert list_episodes(tmp_path / "data") == []


def test_importing_again_adds_only_what_is_new(tmp_path, plain_log):
    data = tmp_path / "data"
    import_logs(plain_log("run", 60), out=data)
    before = files(data)
    moved = shutil.copytree(tmp_path / "run", tmp_path / "moved")
    assert import_logs(moved, out=data).already_there == 60
    with pytest.raises(UserError, match="imported before with other"):
        import_logs(moved, Source(town="Town04"), data)
    assert files(data) == before
    (added,) = import_logs(plain_log("run", 80), out=data).episodes
    assert (added.info.frames, added.info.margins) == (20, (15, 0))
    assert rows(data).steer.tolist() == (np.arange(80) / 1000).tolist()


def test_a_stopped_import_ends_as_an_unbroken_one(tmp_path, plain_log, monkeypatch):
    log, write = plain_log("run", 160), imports.write_episode
    assert len(import_logs(log, out=tmp_path / "whole").episodes) == 3

    def fill_the_disk(data, info, columns):
        if list_episodes(data):
            raise OSError("No space left on device")
        return write(data, info, columns)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(imports, "write_episode", fill_the_disk)
        import_logs(log, out=tmp_path / "stopped")
    import_logs(log, out=tmp_path / "stopped")
    assert files(tmp_path / "stopped") == files(tmp_path / "whole")


def test_a_picture_that_two_logs_share_survives_a_stop_between_them(tmp_path, plain_log):
    plain_log("set/forward", 2)
    import_logs(tmp_path / "set", out=tmp_path / "stopped")
    shutil.copytree(tmp_path / "set/forward", tmp_path / "set/turn_left")
    for out in ("stopped", "whole"):
        import_logs(tmp_path / "set", out=tmp_path / out)
    assert files(tmp_path / "stopped") == files(tmp_path / "whole")


def test_a_linked_folder_is_not_skipped_in_silence(tmp_path, plain_log, caplog):
    plain_log("set/forward", 2)
    (tmp_path / "set/turn_left").symlink_to(plain_log("elsewhere", 2).parent)
    import_logs(tmp_path / "set", out=tmp_path / "data")
    assert "turn_left is a link" in caplog.text


@pytest.fixture(scope="module")
def folder(tmp_path_factory, make_log):
    return make_log(tmp_path_factory.mktemp("run") / "data.csv", "", ["1.png", "2.jpg"]).parent


@settings(derandomize=True, deadline=None, max_examples=100)
@given(
    st.lists(st.floats(-1, 1).map(lambda steer: round(steer, 7)), min_size=1, max_size=5),
    st.sampled_from([",", ", ", ";", "\t", "|"]),
    st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    st.sampled_from(".,"),
    st.sampled_from(["", '"']),
)
def test_any_way_of_saving_a_table_gives_its_values(folder, steers, between, end, point, quote):
    quote = '"' if point in between else quote  # only Udacity's simulator leaves these out
    table = [["Steer", "Image"], *([f"{s:.7f}".replace(".", point), "é 1.png"] for s in steers)]
    text = end.join(between.join(f"{quote}{cell}{quote}" for cell in row) for row in table)
    (folder / "data.csv").write_bytes(text.encode())
    got = [row.cells for row in read_log(folder / "data.csv", Columns({})).rows]
    assert got == table[1:]


PIECES = ["1.png", "2.jpg", "..", "/", ",", ";", "\n", '"', "0", "-0.5", "1e999", "é", "\0", " "]


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.sampled_from(
        ["", "image,steer\n", "image;steer;time\n1.png;0;1\n", "image,steer\n1.png,0\n"]
    ),
    st.lists(st.sampled_from(PIECES), max_size=25),
)
def test_any_text_is_imported_or_refused_with_a_message(folder, start, pieces):
    (folder / "data.csv").write_bytes((start + "".join(pieces)).encode())
    shutil.rmtree(folder / "out", ignore_errors=True)
    try:
        episodes = import_logs(folder / "data.csv", out=folder / "out").episodes
    except UserError as error:
        assert "data.csv" in str(error)
    else:
        assert all(abs(steer) <= 1 for e in episodes for steer in e.read()["steer"].to_pylist())
