import re
import shutil
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest

from agents.loop import Tick
from agents.navigator import Guidance
from evaluate.driving.trace import write_trace
from evaluate.folder import load_evaluation
from evaluate.report import drives
from evaluate.report.page import write_report
from evaluate.report.plots import CHART_HEIGHT, chart
from evaluate.report.video import Clip
from evaluate.run import evaluate
from scenarios.camera import Camera
from simulator.world import Control, State
from steerlab_common.cli import log
from steerlab_common.tables import write_csv
from tests.evaluate import traces
from tests.support import open_page

SCRIPT = "<script>alert(1)</script>"


class Wayward:
    """Drifts off the road, and fails outright in its fifth second."""

    camera = Camera(width=64, height=48)
    uses_command = False

    def reset(self):
        self.ticks = 0

    def steer(self, image, command):
        self.ticks += 1
        if self.ticks > 140:
            raise ValueError("<b>lost</b>")
        return 0.25


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("report")
    look = Path(traces.__file__).with_name("bare_look.yaml")
    (root / "Small.yaml").write_text(f"{traces.CROSSING}\nlook: '{look}'")
    waypoints = '<waypoint x="10" y="2" z="0"/><waypoint x="40" y="2" z="0"/>'
    names = ("&lt;script>alert(1)&lt;/script>", "=1+1")
    routes = "".join(f'<route id="{name}" town="Small">{waypoints}</route>' for name in names)
    (root / "routes.xml").write_text(f"<routes>{routes}</routes>")
    evaluation = evaluate(
        [root / "Small.yaml"],
        agent=f"{__name__}:Wayward",
        routes=root / "routes.xml",
        weather=["ClearNoon", "WetNoon"],
        video=True,
        report=False,
        workers=1,
        out=root / "out",
    )
    info = evaluation.info.model_copy(update={"driver": SCRIPT})
    (evaluation.folder / "evaluation.json").write_text(info.model_dump_json())
    return evaluation.folder


def test_the_page_shows_why_each_drive_failed_and_keeps_names_as_text(folder):
    evaluation = load_evaluation(folder)
    with open_page(write_report(folder)) as page:
        assert page.inner_text("h1") == f"{SCRIPT} in Small"
        assert page.locator("script, b, .unfinished").count() == 0
        names = page.locator("summary > :first-child").all_inner_texts()
        assert sorted(names) == [f"Small {SCRIPT}"] * 2 + ["Small =1+1"] * 2
        notes = " ".join(page.locator(".note").all_inner_texts())
        assert "not CARLA's" in notes and "cannot know" in notes

        ours, experts = page.locator("tr:has-text('Driving score') td").all_inner_texts()[1:3]
        assert ours.startswith(f"{evaluation.routes['driving_score'].mean():.1f} (")
        assert experts.startswith("100.0")
        assert page.locator(".breakdown tr").count() == 3
        assert page.locator("#towns .event").count() == evaluation.routes["infractions"].sum() + 4

        drive = page.locator("#drive-1")
        assert "Left the route's lanes" in drive.inner_text()
        assert "<b>lost</b>" in drive.inner_text()
        widths = drive.locator("img").evaluate_all("all => all.map(img => img.naturalWidth)")
        assert len(widths) >= 8 and set(widths) == {64}
        # The car drifted right, which the offset chart draws upwards from its middle.
        box = drive.locator(".chart .driven").first.evaluate("line => line.getBBox().y")
        assert box < 0.2 * CHART_HEIGHT

        page.locator("#towns a").last.dispatch_event("click")
        assert page.locator("#drive-4").is_visible()

        drive.get_by_text("Watch the clip").click()
        page.wait_for_function("document.querySelector('video')?.readyState >= 2")
        assert page.evaluate("document.querySelector('video').duration") == pytest.approx(4.7, 0.1)
    assert "'=1+1" in pd.read_csv(folder / "routes.csv")["route"].tolist()


def test_an_unfinished_evaluation_says_so_and_why(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "copy")
    routes = load_evaluation(copy).routes
    routes.loc[0, ["driven", "status", "error"]] = False, "Failed - Simulation crashed", "no reply"
    write_csv(routes, copy / "routes.csv")
    page = write_report(copy).read_text()
    assert (
        "Unfinished." in page
        and "1 of the 4 drives by &lt;script&gt;alert(1)&lt;/script&gt; are not done" in page
    )
    assert "The simulator failed in 1" in page and "no reply" in page


def test_a_large_evaluation_keeps_the_page_small_and_says_what_it_left_out(folder, monkeypatch):
    monkeypatch.setattr(drives, "DRIVES_SHOWN", 3)
    for module in "drives", "page":
        monkeypatch.setattr(f"evaluate.report.{module}.EVENTS_PICTURED", 1)
    page = write_report(folder).read_text()
    assert "the worst 3 of 4 drives" in page
    assert "Frames are shown for the first" in page
    assert page.count("<details") == 3 and 0 < page.count("<img") <= 6


def test_the_map_shows_the_plan_that_was_judged_and_the_one_given_up(folder, tmp_path):
    evaluation = load_evaluation(shutil.copytree(folder, tmp_path / "copy"))
    drive = evaluation.info.drives[0].name
    trace, first = evaluation.trace(drive), traces.route((10, 2), (30, 2)).places
    replanned = replace(trace, plans=(first, *trace.plans), replanned_at=(1,))
    write_trace(evaluation.trace_path(drive), replanned)
    page = write_report(evaluation.folder).read_text()
    assert re.findall(r'class="given-up" d="M10.\d 2.0 (\d+)', page) in (["30"], ["29"])
    assert len(set(re.findall(r'class="planned" d="(.*?)"', page))) == 1


@pytest.mark.parametrize("dealt", [False, True])
def test_weathers_on_different_routes_are_not_offered_as_a_comparison(quick, caplog, dealt):
    caplog.set_level("INFO", log.name)
    evaluation = quick(weather=["ClearNoon", "WetNoon"], deal_weather=dealt, report=True)
    page = (evaluation.folder / "report.html").read_text()
    assert f"<td>WetNoon</td><td>{1 if dealt else 2} of " in page
    for text in page, caplog.text:
        assert ("weathers were driven on different routes" in text) == dealt


def test_a_chart_is_thinned_but_keeps_a_spike_and_a_gap():
    offset_m = np.random.default_rng(0).normal(0, 0.05, 50_000)
    offset_m[123], offset_m[30_000:31_000] = 2, np.nan
    thinned = chart(np.linspace(0, 5000, 50_000), [offset_m], least_limit=1)
    (line,) = thinned.lines
    assert thinned.limit == 2 and "1.6 0.0" in line
    assert line.count("M") == 2 and len(line) < 10_000


def tick_at(path, index):
    return Tick(State(0, path.pose(index), 0), Guidance(index, 0, 0, "left"), 0, Control(0), False)


def test_a_clip_tints_what_the_network_relied_on(tmp_path, capfd):
    path = traces.route((10, 2), (40, 2))
    weights = np.zeros((61, 81))
    weights[:, :20] = 1
    with Clip(tmp_path / "clip.webm", path.roads, path) as clip:
        for index in range(30):
            clip.add(np.zeros((61, 81, 3), np.uint8), tick_at(path, index), lambda _: weights)
    video = cv2.VideoCapture(str(tmp_path / "clip.webm"))
    _, bgr = video.read()
    assert video.get(cv2.CAP_PROP_FRAME_COUNT) == 10
    assert bgr[20, 20, 2] > 150 and bgr[20, 250].max() < 20
    assert capfd.readouterr().err == ""


def test_a_broken_drive_leaves_no_clip(tmp_path):
    path = traces.route((10, 2), (40, 2))
    with pytest.raises(KeyboardInterrupt), Clip(tmp_path / "clip.webm", path.roads, path) as clip:
        clip.add(np.zeros((48, 64, 3), np.uint8), tick_at(path, 0))
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == []
