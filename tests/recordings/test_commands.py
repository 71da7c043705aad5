import logging

from recordings.overview import show
from scenarios.towns import load_town
from tests.support import open_page, run


def test_show_counts_the_frames_and_writes_a_page(tmp_path, store, caplog):
    plan = tmp_path / "Lane.yaml"
    plan.write_text("streets: [{points: [[0, 0], [60, 0]], dead_end: true}]")
    drawn = {"map_hash": load_town(plan).map_hash, "settings": {"flags": {"town": str(plan)}}}
    store(tmp_path / "data", "a", 30, town="Lane", **drawn)
    store(tmp_path / "data", "b", 12, "<script>$_{$", town="total", weather=None)
    with caplog.at_level(logging.INFO, "steerlab"):
        path = show(tmp_path / "data")
    lines = [line.split() for line in caplog.text.splitlines()]
    assert ["forward", "30", "0", "30"] in lines
    assert ["total", "30", "12", "42"] in lines
    assert ["15", "0", "drunk_dagger_hard", "and", "8", "more"] in lines
    with open_page(path) as page:
        assert page.locator("h3").all_inner_texts() == ["<script>$_{$", "forward"]
        widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
        assert len(widths) == 1 + 2 + 8
        assert min(widths) > 0
        assert page.get_by_text("Lane (street plan)").count() == 1
        assert page.get_by_text("Its map was not found").count() == 1


def test_import_and_verify_as_a_user_types_them(tmp_path, make_log):
    make_log(tmp_path / "my run/data.csv", "image,steer\n1.png,0.1\n2.png,0\n", ["1.png"])
    done = run("recordings", "import", "my run", "--town", "Town01", cwd=tmp_path)
    assert done.returncode == 0
    assert "data.csv, line 3: left out" in done.stdout
    (path,) = (tmp_path / "data/episodes").iterdir()
    path.write_bytes(path.read_bytes()[1:])
    done = run("recordings", "verify", cwd=tmp_path)
    assert done.returncode == 2
    assert f"{path.name} is damaged" in done.stderr
    assert "Traceback" not in done.stderr


def test_import_does_not_guess_the_rest_of_a_camera(tmp_path, make_log):
    make_log(tmp_path / "run/data.csv", "image,steer\n1.png,0.1\n", ["1.png"])
    done = run("recordings", "import", "run", "--camera", "24x16", cwd=tmp_path)
    assert done.returncode == 2
    assert "give its fov_deg, x_m, z_m, pitch_deg" in done.stderr
