"""Very small studies, really recorded, trained and driven."""

import json
import re
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

import pandas as pd
import psutil
import pytest
import yaml

from simulator.choice import EMBEDDED
from simulator.session import Session
from steerlab_common.errors import UserError
from study.execution.plan import make_plan
from study.run import run_study
from study.spec.file import Study
from tests.support import command, environment, open_page, run

BLOCK = "streets: [{points: [[0, 0], [80, 0], [80, 80], [0, 80]], loop: true}]\n"
FILES = {
    "block.yaml": BLOCK,
    "other.yaml": BLOCK.replace("80", "70"),
    "mix.yaml": "forward: 1\ndrunk_dagger_soft: 3\n",
    "recipe.yaml": "base: default\nprecision: float32\nbatch_size: 16\n",
    "haze.yaml": "fog_density: 10\n",
}
SETTINGS = {
    "collect": {"towns": "block.yaml", "weather": "ClearNoon", "camera": "64x48"},
    "sweep": {
        "composition": "mix.yaml",
        "size": 100,
        "network": "nvidia-64",
        "recipe": "recipe.yaml",
        "seed": [0, 1],
    },
    "fit": {"steps": 30},
    "evaluate": {"towns": "other.yaml", "weather": "haze.yaml", "route_count": 1}
    | {"route_length_m": 20},
}


def write_study(folder, **changes):
    settings = SETTINGS | {
        key: SETTINGS[key] | value if key in SETTINGS and value else value
        for key, value in changes.items()
    }
    for name, text in (FILES | {"tiny.yaml": yaml.safe_dump(settings)}).items():
        (folder / name).write_text(text)
    return folder / "tiny.yaml"


def tables(out):
    return [(out / name).read_text() for name in ("runs.csv", "drives.csv", "references.csv")]


def made(out):
    """Every episode, model and evaluation, with the time when it was written."""
    patterns = ("data/episodes/*", "models/*/model.json", "evaluations/*/results.json")
    return {path: path.stat().st_mtime_ns for pattern in patterns for path in out.glob(pattern)}


def wait_for(condition):
    deadline = time.monotonic() + 300
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("une étude")
    assert run_study(write_study(folder), out=folder / "out", workers=1).finished
    return folder / "out"


@pytest.fixture
def out(unbroken, tmp_path):
    return shutil.copytree(unbroken, tmp_path / "out")


def test_the_rows_are_the_evaluations_means_and_the_report_links_to_them(unbroken):
    runs = pd.read_csv(unbroken / "runs.csv")
    assert runs[["size", "seed", "town", "seen_town"]].to_numpy().tolist() == [
        [100, seed, "other", False] for seed in (0, 1)
    ]
    for row in runs.itertuples():
        routes = pd.read_csv(unbroken / row.evaluation / "routes.csv")
        assert row.mean_offset_m == pytest.approx(routes["mean_offset_m"].mean(), abs=1e-4)
    first, second = ((unbroken / model / "frames.csv").read_text() for model in runs["model"])
    assert first != second
    with open_page(unbroken / "report.html") as page:
        page.click("#runs a")
        assert page.url.endswith(f"{runs['evaluation'][0]}/report.html")


def test_a_rerun_does_nothing_even_from_another_folder(out, unbroken):
    before = made(out)
    run_study(write_study(out.parent), out=out, workers=1)
    assert made(out) == before and tables(out) == tables(unbroken)


def test_a_study_deals_weathers_and_records_its_own_surplus(tmp_path, caplog):
    def work(**changes):
        caplog.clear()
        run_study(write_study(tmp_path, **changes), out=tmp_path / "out", dry_run=True)
        return caplog.text

    caplog.set_level("INFO", "steerlab")
    dealt = {"weather": "new", "deal_weather": True}
    assert "drives: 8 " in work(evaluate=dealt | {"route_count": 4})
    assert "frames to record: 880 " in work(collect={"surplus": 8})
    with pytest.raises(UserError, match="3 weathers cannot be dealt to other's 1 routes"):
        work(evaluate=dealt)


@pytest.mark.parametrize(
    ("name", "text", "state"),
    [
        ("recipe.yaml", FILES["recipe.yaml"] + "# a comment\n", "finished"),
        ("recipe.yaml", FILES["recipe.yaml"] + "loss: squared\n", "to train"),
        ("mix.yaml", "forward: 1\ndrunk_dagger_soft: 2\n", "to train"),
        ("block.yaml", BLOCK.replace("80", "81"), "to train"),
        ("other.yaml", BLOCK.replace("80", "71"), "to drive"),
        ("haze.yaml", "fog_density: 11\n", "to drive"),
    ],
    ids=lambda value: value[:12],
)
def test_a_changed_file_never_reuses_a_stale_result(unbroken, tmp_path, caplog, name, text, state):
    study = write_study(tmp_path)
    (tmp_path / name).write_text(text)
    caplog.set_level("INFO", "steerlab")
    run_study(study, out=tmp_path / "new", work=unbroken, dry_run=True)
    assert caplog.text.count(f"{state}\n") == 2
    assert not (tmp_path / "new").exists()


def test_work_of_another_release_is_not_reused(out, monkeypatch):
    study = write_study(out.parent)
    assert run_study(study, out=out, dry_run=True).finished
    monkeypatch.setattr("steerlab_common.release.RELEASE", "99")
    assert set(run_study(study, out=out, dry_run=True).runs["status"]) == {"waiting"}


def test_what_came_of_a_model_is_done_again_when_the_model_changes(out):
    """As after a fit on a GPU, where the same settings give other weights."""
    runs = pd.read_csv(out / "runs.csv")
    shutil.copytree(out / runs["model"][1], out / runs["model"][0], dirs_exist_ok=True)
    after = run_study(write_study(out.parent), out=out, workers=1).runs
    assert runs["mean_offset_m"].nunique() == 2
    assert after["mean_offset_m"].to_list() == [runs["mean_offset_m"][1]] * 2


def test_every_size_gets_the_steps_that_draw_every_frame_of_the_largest(tmp_path):
    file = write_study(tmp_path, fit={}, sweep={"size": [100, 40_000]})
    with Session(EMBEDDED, 1) as session:
        plan = make_plan(Study.from_yaml(file), tmp_path, session)
    (draws,) = {evaluation.model.draws for evaluation, *_ in plan.cells.values()}
    assert draws >= 40_000


def test_too_few_steps_are_told_with_the_frames_used(unbroken, tmp_path, caplog):
    caplog.set_level("INFO", "steerlab")
    study = write_study(
        tmp_path, collect=None, dataset=str(unbroken / "data"), fit={"steps": 2}, sweep={"seed": 0}
    )
    runs = run_study(study, out=tmp_path / "out", workers=1).runs
    assert runs[["train_frames", "drawn_frames"]].to_numpy().tolist() == [[100, 32]]
    for text in (caplog.messages[-2], (tmp_path / "out/report.html").read_text()):
        assert "uses 32 of the 100 training frames" in text


def test_a_received_folder_is_never_written_through(out, tmp_path):
    (private := tmp_path / "private").mkdir()
    shutil.rmtree(out / "evaluations")
    (out / "evaluations").symlink_to(private)
    runs = run_study(write_study(tmp_path), out=out, workers=1).runs
    assert runs["error"].str.contains("evaluations is a link").all()
    assert list(private.iterdir()) == []


def test_the_expert_and_straight_stand_beside_the_scores_with_their_turns(out, caplog):
    caplog.set_level("INFO", "steerlab")
    run_study(write_study(out.parent, evaluate={"route_length_m": 100}), out=out, workers=1)
    by_driver = pd.read_csv(out / "references.csv").set_index("driver")
    assert by_driver.loc["expert", "lane_score"] > 95 > 40 > by_driver.loc["straight", "lane_score"]
    assert by_driver.loc["expert", "corners"] > by_driver.loc["straight", "corners"] == 0
    floor = (
        rf"never steering \(the floor\)\D+{by_driver.loc['straight', 'lane_score']:.1f}\D+0.0 left"
    )
    assert re.search(floor, caplog.messages[-2])
    assert re.search(floor, (out / "report.html").read_text())
    assert "steerlab evaluate --model " in caplog.messages[-1] and caplog.text.count("Next, ") == 1


def test_a_route_that_cannot_be_driven_is_in_the_dry_run_the_tables_and_the_report(out, caplog):
    spots = {"on": 2, "off": 30}
    routes = (
        f'<route id="{name}" town="other"><waypoint x="20" y="2" z="0"/>'
        f'<waypoint x="35" y="{y}" z="0"/></route>'
        for name, y in spots.items()
    )
    (out.parent / "routes.xml").write_text(f"<routes>{''.join(routes)}</routes>")
    study = write_study(out.parent, sweep={"seed": 0})
    test = {"towns": "other.yaml", "routes": "routes.xml"}
    study.write_text(yaml.safe_dump(yaml.safe_load(study.read_text()) | {"evaluate": test}))
    caplog.set_level("INFO", "steerlab")
    run_study(study, out=out, dry_run=True)
    assert "1 of the 2 routes cannot be driven" in caplog.text
    result = run_study(study, out=out, workers=1)
    assert result.finished and result.runs[["drives", "not_driven"]].sum().to_list() == [1, 1]
    drives = pd.read_csv(out / "drives.csv").set_index("route")
    assert drives["lane_score"].isna().to_dict() == {"on": False, "off": True}
    assert drives["not_driven"].notna().to_dict() == {"on": False, "off": True}
    page = (out / "report.html").read_text()
    assert "1 of the 2 routes cannot be driven" in page and "1 of 2</td>" in page


def test_definitions_in_the_file_equal_files_with_the_same_settings(unbroken, tmp_path):
    study = write_study(
        tmp_path,
        compositions={"mix": {"forward": 25, "drunk_dagger_soft": 75}},
        recipes={"Small": {"precision": "float32", "batch_size": 16}},
        sweep={"composition": "mix", "recipe": ["small", "default"], "seed": 0},
    )
    runs = run_study(study, out=tmp_path / "new", work=unbroken, dry_run=True).runs
    assert runs["status"].to_list() == ["finished", "waiting"]


def test_a_dagger_round_adds_to_finished_work_and_changes_none(out, unbroken):
    before = made(out)
    study = write_study(out.parent, sweep={"dagger_rounds": [0, 1], "seed": 0})
    runs = run_study(study, out=out, workers=1).runs
    assert made(out).items() > before.items() and len(made(out)) == len(before) + 2
    card = json.loads((out / runs["model"][1] / "model.json").read_text())
    assert card["data"]["shares"] == {"dagger": 0.2, "drunk_dagger_soft": 0.6, "forward": 0.2}
    (earlier,) = (out / "earlier").iterdir()
    assert tables(earlier) == tables(unbroken)


def test_a_dagger_round_can_train_on_from_its_driver_and_keep_its_frames(out):
    sweep = {"dagger_rounds": [0, 1], "seed": 0}
    study = write_study(out.parent, collect={"dagger_fine_tunes": True}, sweep=sweep)
    first, second = (out / model for model in run_study(study, out=out, workers=1).runs["model"])
    assert json.loads((second / "model.json").read_text())["data"]["parent"]["name"] == first.name
    before, after = (
        pd.read_csv(m / "frames.csv").query("split == 'train'") for m in (first, second)
    )
    added = after.merge(before, "left", ["episode", "frame"], indicator=True)["_merge"] != "both"
    assert after["maneuver"][added.to_numpy()].tolist() == ["dagger"] * (len(before) // 4)


def test_a_cell_that_a_dataset_cannot_fill_fails_alone(unbroken, tmp_path, caplog):
    study = write_study(
        tmp_path,
        collect=None,
        dataset=str(unbroken / "data"),
        sweep={"size": [90_000, 100], "seed": 0},
    )
    caplog.set_level("INFO", "steerlab")
    run_study(study, out=tmp_path / "out", dry_run=True)
    assert caplog.text.count("the dataset cannot fill it") == 1
    runs = run_study(study, out=tmp_path / "out", workers=1).runs
    assert runs["status"].to_list() == ["failed", "finished"]
    assert "too few frames" in runs["error"][0]
    again = run("study", study, "--out", "out", cwd=tmp_path)
    assert again.returncode == 1 and "Failed: The data has too few frames" in again.stdout


def test_a_step_that_fails_does_not_stop_the_others(out):
    runs = pd.read_csv(out / "runs.csv")
    shutil.rmtree(out / "evaluations")
    (out / runs["model"][0] / "model.onnx").write_text("damaged")
    outcome = run_study(write_study(out.parent), out=out, workers=1)
    assert not outcome.finished and outcome.runs["status"].to_list() == ["failed", "finished"]
    assert "model.onnx is damaged" in (out / "report.html").read_text()


@pytest.mark.parametrize(
    ("slip", "message"),
    [
        ({"sweep": {"network": "nvidia64"}}, "Did you mean 'nvidia-64'"),
        ({"collect": {"dagger_pct": 30}}, "dagger_pct has no effect"),
        ({"sweep": {"train_towns": "other.yaml"}}, "collect: town has no effect"),
        ({"recipes": {"longer": {"epochs": 9}}}, "no sweep has 'recipe: longer'"),
        (
            {"recipes": {"long": {"steps": 9}}, "sweep": {"recipe": "long"}},
            "long: steps has no effect",
        ),
        (
            {"recipes": {"long": {"steps_times": 0}}, "sweep": {"recipe": "long"}},
            "long: steps_times: Input should be greater than 0",
        ),
        ({"evaluate": {"route_count": 1000, "repeats": 1000}}, "the limit is 200,000"),
    ],
)
def test_a_slip_stops_the_study_before_any_work(tmp_path, slip, message):
    with pytest.raises(UserError, match=message):
        run_study(write_study(tmp_path, **slip), out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


@contextmanager
def started(arguments, cwd):
    with subprocess.Popen(arguments, cwd=cwd, env=environment()) as process:
        try:
            yield process
        finally:
            process.kill()


def test_a_killed_study_ends_as_an_unbroken_one(unbroken, tmp_path):
    study, out = write_study(tmp_path), tmp_path / "out"
    with started(command("study", study, "--out", out, "--workers", 2), tmp_path) as process:
        wait_for(lambda: process.poll() is not None or list(out.glob("models/*/.checkpoint-*")))
        workers = psutil.Process(process.pid).children(recursive=True)
    wait_for(lambda: not any(w.is_running() and w.status() != "zombie" for w in workers))
    assert "Unfinished" in (out / "report.html").read_text()
    assert run_study(study, out=out, workers=1).finished
    assert tables(out) == tables(unbroken)


@contextmanager
def cluster(folder):
    """The address of a Dask scheduler, and its two workers' processes."""
    dask, roster = [sys.executable, "-m", "dask"], folder / "scheduler.json"
    private = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    private += ["--scheduler-file", roster]
    with ExitStack() as stack:
        stack.enter_context(started([*dask, "scheduler", "--port", "0", *private], folder))
        worker = [*dask, "worker", "--nthreads", "1", "--no-nanny", "--memory-limit", "0", *private]
        workers = [stack.enter_context(started(worker, folder)) for _ in range(2)]
        wait_for(lambda: roster.exists() and roster.read_text().strip().endswith("}"))
        yield json.loads(roster.read_text())["address"], workers


def test_a_cluster_that_loses_a_worker_gives_the_same_scores(unbroken, tmp_path):
    study, out = write_study(tmp_path), tmp_path / "out"
    with (
        cluster(tmp_path) as (address, workers),
        started(command("study", study, "--out", out, "--cluster", address), tmp_path) as process,
    ):
        wait_for(lambda: process.poll() is not None or len(list(out.glob("logs/*"))) >= 2)
        workers[0].kill()
        assert process.wait(timeout=300) == 0
    assert tables(out) == tables(unbroken)
