"""The search: on synthetic scores, and once really recorded and driven, with an instant trainer."""

import shutil

import numpy as np
import pandas as pd
import pytest
import yaml

from benchmarks.mixes import contest
from scenarios.compositions import load_composition
from steerlab_common.errors import UserError
from study.analysis.search import Space, best_mix, next_mixes
from study.report import redraw
from study.run import run_study
from study.settings import find_study
from study.spec.file import Study
from tests.study.test_own_parts import TRAINER
from tests.study.test_run import BLOCK, FILES, SETTINGS, made, tables

OWN_FILES = {
    "practice.yaml": BLOCK.replace("80", "90"),
    "twin.yaml": FILES["other.yaml"],
    "instant.yaml": "trainer: instant:train\n",
    # How it steers depends on its frames, so each mix has a score of its own.
    "instant.py": TRAINER.replace("=STEER", "=float(sum(abs(s[2]) for s in samples)) / -9000"),
}
SEARCH = {
    "size": 100,
    "networks": 5,
    "rounds": 2,
    "maneuvers": ["forward", "drunk_dagger_soft"],
    "recipe": "instant.yaml",
    "validation": {"towns": "practice.yaml", "drills": 2, "skill": "left_bend"},
    "baselines": "mix.yaml",
    "test_seeds": 0,
}


def write_search(folder, search=None, **changes):
    settings = {
        "collect": SETTINGS["collect"],
        "search": SEARCH | (search or {}),
        "evaluate": SEARCH["validation"] | {"towns": "other.yaml"},
    }
    for name, text in (
        FILES | OWN_FILES | {"tiny.yaml": yaml.safe_dump(settings | changes)}
    ).items():
        (folder / name).write_text(text)
    return folder / "tiny.yaml"


def test_the_search_beats_random_choice_at_the_same_budget():
    found = pd.DataFrame([contest("six skills that saturate", 1.2, n, 6, 24) for n in range(5)])
    assert found["search"].mean() < 0.75 * found["random"].mean()


def test_mixes_are_whole_and_within_what_the_data_can_fill():
    space = Space({"a": 3, "b": 40, "c": 100, "d": 25})
    tried = space.draw(np.random.default_rng(0), 30)
    merits = -1.0 * tried[:, 2]  # which presses every other maneuver against its limit
    best = best_mix(space, tried, merits, seed=0)
    mixes = np.r_[tried, next_mixes(space, tried, merits, 3, seed=0), [best]]
    assert (mixes.sum(axis=1) == 100).all() and (mixes <= [3, 40, 100, 25]).all()
    assert best.tolist() == [3, 40, 32, 25]


def test_a_round_follows_from_the_seed_and_the_scores():
    space = Space(dict.fromkeys("abcd", 100))

    def two_rounds(seed, helpful):
        first = next_mixes(space, np.zeros((0, 4), int), np.zeros(0), 8, seed)
        return first.tolist(), next_mixes(space, first, first[:, helpful] / 9, 1, seed).tolist()

    first, second = two_rounds(0, helpful=0)
    assert two_rounds(0, helpful=0) == (first, second) and two_rounds(1, helpful=0)[0] != first
    assert np.argmax(second) == 0 and np.argmax(two_rounds(0, helpful=2)[1]) == 2


def test_the_shipped_search_is_tested_on_seeds_and_in_a_town_that_it_never_saw():
    study = Study.from_yaml(find_study("search"))
    trials = study.trials(study.search.networks)
    assert len(trials.cells) == 60 and len(study.cells) == 10
    assert {cell.seed for cell in trials.cells}.isdisjoint(cell.seed for cell in study.cells)
    assert {cell.train_towns for cell in trials.cells} == {("Town01",)}
    assert all(town.startswith("random:") for test in trials.evaluate for town in test.town)
    assert [study.metric_of(one) for one in study.comparisons] == ["drill_score", "autonomy_pct"]


@pytest.mark.parametrize(
    ("search", "changes", "message"),
    [
        ({"validation": {"towns": "other.yaml", "drills": 2}}, {}, "of the final test too"),
        ({"validation": {"towns": "twin.yaml", "drills": 2}}, {}, "twin is a town of the final"),
        ({"validation": {"towns": "practice.yaml"}}, {}, "goes by drills"),
        ({"maneuvers": ["forward", "turn_lef"]}, {}, "Did you mean 'turn_left'"),
        ({"maneuvers": ["forward", "dagger"]}, {}, "needs a network to drive"),
        ({"maneuvers": "forward"}, {}, "maneuvers: .*at least 2"),
        ({"baselines": 99}, {}, "Unknown composition"),
        ({"test_seeds": 1_000_000}, {}, "test_seeds"),
        ({}, {"sweep": SETTINGS["sweep"]}, "either 'sweep'"),
        ({}, {"recipes": {"idle": {"loss": "squared"}}}, "idle has no effect"),
    ],
)
def test_a_slip_stops_the_search_before_any_work(tmp_path, search, changes, message):
    with pytest.raises(UserError, match=message):
        run_study(write_search(tmp_path, search, **changes), out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.fixture(scope="module")
def searched(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("study.report.page._figures", lambda *_: ())  # they take most of the time
        folder = tmp_path_factory.mktemp("search")
        assert run_study(write_search(folder), out=folder / "out", workers=1).finished
        yield folder / "out"


def test_only_the_final_test_of_the_choice_is_reported(searched):
    runs, trials = (pd.read_csv(folder / "runs.csv") for folder in (searched, searched / "search"))
    assert runs[["composition", "town"]].to_numpy().tolist() == [
        ["best_mix", "other"],
        ["mix.yaml", "other"],
    ]
    assert trials["town"].to_list() == ["practice"] * 5 and trials["gap_m"].nunique() > 1
    choice = load_composition(searched / "best_mix.yaml")
    assert choice.shares == load_composition(runs["shares"][0]).shares


def test_a_stopped_search_ends_as_an_unbroken_one(searched, tmp_path, caplog):
    out = shutil.copytree(searched, tmp_path / "out")
    for path in (*out.glob("evaluations/mixtry4-*"), out / "search"):
        shutil.rmtree(path)
    (out / "best_mix.yaml").unlink()
    before = made(out)
    caplog.set_level("INFO", "steerlab")
    run_study(write_search(tmp_path), out=out, dry_run=True)
    assert "3 of its 5 trainings" in caplog.text and not (out / "search").exists()
    assert run_study(write_search(tmp_path), out=out, workers=1).finished
    assert made(out).items() >= before.items()
    for folder in (".", "search"):
        assert tables(out / folder) == tables(searched / folder)
    assert (out / "best_mix.yaml").read_text() == (searched / "best_mix.yaml").read_text()


def test_a_failed_training_stops_the_search_and_is_not_left_out(searched, tmp_path):
    out = shutil.copytree(searched, tmp_path / "out")
    shutil.rmtree(next(out.glob("evaluations/mixtry2-*")))
    (next(out.glob("models/mixtry2-*")) / "model.onnx").write_text("damaged")
    (out / "best_mix.yaml").unlink()
    outcome = run_study(write_search(tmp_path), out=out, workers=1)
    assert outcome.runs["status"].to_list() == ["finished", "failed", "finished"]
    assert not outcome.finished and not (out / "best_mix.yaml").exists()


def test_a_studys_own_maneuver_is_searched_or_refused(tmp_path, caplog):
    own = {"nudge": {"title": "a nudge", "sites": ["road"], "swerve": {"steer": 0.2}}}
    with pytest.raises(UserError, match="maneuvers has no effect"):
        run_study(write_search(tmp_path, maneuvers=own), out=tmp_path / "out", dry_run=True)
    caplog.set_level("INFO", "steerlab")
    file = write_search(tmp_path, {"maneuvers": ["Nudge", "forward"]}, maneuvers=own)
    run_study(file, out=tmp_path / "out", dry_run=True)
    assert "on mixes of forward, nudge" in caplog.text and "models to train: 5" in caplog.text


def test_the_rows_are_enough_to_redraw(searched, tmp_path):
    shutil.copytree(
        searched / "search", tmp_path / "search", ignore=shutil.ignore_patterns("*html")
    )
    file = write_search(tmp_path)
    assert "partly luck" in redraw(file, tmp_path).read_text("utf-8")
    for name in ("runs.csv", "drives.csv", "references.csv"):
        shutil.copy(searched / name, tmp_path)
    page = redraw(file, tmp_path).read_text("utf-8")
    assert "chosen by 5 trainings" in page and 'href="./search/report.html"' in page
    with pytest.raises(UserError, match="another 'search'"):
        redraw(write_search(tmp_path, {"seed": 1}), tmp_path)


def test_a_dataset_gives_the_maneuvers_and_the_baseline(searched, tmp_path):
    def dry_run(size):
        search = {"maneuvers": None, "baselines": None, "size": size}
        file = write_search(tmp_path, search, collect=None, dataset=str(searched / "data"))
        return run_study(file, out=tmp_path / "out", dry_run=True).runs

    runs = dry_run(400)
    assert runs["composition"].to_list() == ["best_mix", "recorded"]
    assert set(runs["status"]) == {"waiting"}
    with pytest.raises(UserError, match="leave no choice of mix at size 9,000"):
        dry_run(9000)
