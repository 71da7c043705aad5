import pandas as pd
import pytest
import yaml

from steerlab_common.errors import UserError
from study.analysis import summaries
from study.analysis.grid import ScoreGrid
from study.analysis.power import chance_gap
from study.analysis.rows import Rows, set_aside
from study.report import redraw
from study.report.heat_maps import colour_range
from study.report.sentences import notes
from study.spec.file import Study
from tests.support import open_page

HOSTILE = "<script>alert(1)</script>$x^$"
SETTINGS = {
    "title": HOSTILE,
    "collect": {"towns": "Town01", "weather": "ClearNoon"},
    "sweep": {"composition": [10, HOSTILE, "=1+1"], "size": [2000, 5000], "seed": [0, 1, 2]},
    "evaluate": {"towns": ["Town01", "Town02"], "weather": ["ClearNoon", "WetSunset"]},
    "comparisons": [{"name": "More helps", "better": {"size": 5000}, "than": {"size": 2000}}],
}
STUDY = Study.model_validate(SETTINGS)


def truth(cell, town):
    return 60 + 15 * (cell.composition == "10") + cell.size / 400 - 5 * (town == "Town02")


def summary(study, rows):
    scores = ScoreGrid(study, rows)
    ranked = summaries.ranking(scores)
    return ranked, " ".join([summaries.headline(ranked), *notes(scores, ranked)])


@pytest.fixture
def file(tmp_path):
    (tmp_path / "study.yaml").write_text(yaml.safe_dump(SETTINGS))
    return tmp_path / "study.yaml"


def test_the_report_is_drawn_from_the_file_and_the_rows_alone(tmp_path, file, simulate):
    simulate(STUDY, truth).write(tmp_path)
    with open_page(redraw(file, tmp_path)) as page:
        assert page.inner_text("h1") == HOSTILE
        assert page.locator("script").count() == 0
        assert "The winner is mix 10, 5,000 frames" in page.inner_text("#headline")
        assert page.inner_text("#comparisons .verdict") == "supported"
        assert "equal steps; steps taken: 500" in page.inner_text("dl")
        assert page.evaluate("[...document.images].filter(i => i.naturalWidth).length") == 5
    assert [pdf.read_bytes()[:4] for pdf in tmp_path.glob("figures/*")] == [b"%PDF"] * 5
    for table in ("runs.csv", "ranking.csv"):
        assert "'=1+1" in set(pd.read_csv(tmp_path / table)["composition"])


def test_a_study_with_no_result_yet_has_a_report(tmp_path, file, simulate):
    rows = simulate(STUDY, truth)
    Rows(rows.runs.assign(status="waiting"), rows.drives[:0]).write(tmp_path)
    assert "Unfinished: 0 of 18 cells" in redraw(file, tmp_path).read_text()


def test_a_model_counts_only_once_it_has_driven_every_town(simulate):
    rows = simulate(STUDY, truth)
    rows.runs.loc[(rows.runs["town"] == "Town02") & (rows.runs["seed"] == "2"), "status"] = "failed"
    ranked, text = summary(STUDY, rows)
    assert set(ranked["seeds"]) == {2}
    assert ranked["mean"].iloc[0] == pytest.approx(85, abs=1)
    assert "Unfinished: 12 of 18 cells are finished and 6 failed" in text


def test_one_seed_has_no_interval_and_no_winner(simulate):
    study = Study.model_validate(SETTINGS | {"sweep": SETTINGS["sweep"] | {"seed": 0}})
    ranked, text = summary(study, simulate(study, truth))
    assert ranked["low"].isna().all() and "no interval and no winner" in text


@pytest.mark.parametrize(
    ("seeds", "standings", "words"),
    [
        ((3, 1, 1), ["not compared", "one seed", "one seed"], "only mix 0 has two seeds"),
        ((1, 3, 3), ["one seed", "leads", "behind"], "mix 1 leads the 2 setups that have two"),
        ((3, 3, 3), ["best", "behind", "behind"], "The winner is mix 0"),
    ],
)
def test_only_setups_with_several_seeds_are_compared(simulate, seeds, standings, words):
    sweep = [{"composition": mix, "size": 2000, "seed": [*range(n)]} for mix, n in enumerate(seeds)]
    study = Study.model_validate(SETTINGS | {"sweep": sweep, "comparisons": []})
    ranked, text = summary(study, simulate(study, lambda cell, _: 90 - 20 * int(cell.composition)))
    assert ranked["standing"].to_list() == standings and words in text


@pytest.mark.parametrize(
    ("train_towns", "words"),
    [(["Town01", "Town04"], "not a fair one"), ([["Town01", "Town02"]], "No finished drive")],
)
def test_a_ranking_on_unequal_drives_or_none_says_so(simulate, train_towns, words):
    sweep = SETTINGS["sweep"] | {"train_towns": train_towns}
    study = Study.model_validate(SETTINGS | {"sweep": sweep, "rank_on": {"seen_town": False}})
    assert words in summary(study, simulate(study, truth))[1]


def test_one_cell_ends_in_its_scores_and_its_map(tmp_path, simulate, caplog):
    settings = SETTINGS | {"sweep": {"composition": 10, "size": 2000}, "comparisons": []}
    (tmp_path / "one.yaml").write_text(yaml.safe_dump(settings))
    rows = simulate(Study.model_validate(settings), truth)
    Rows(rows.runs.assign(evaluation="own", drives=6), rows.drives).write(tmp_path)
    (tmp_path / "own").mkdir()
    (tmp_path / "own/report.html").touch()
    caplog.set_level("INFO", "steerlab")
    page = redraw(tmp_path / "one.yaml", tmp_path).read_text()
    assert "Town02: see the driven paths" in page and "winner" not in page + caplog.text
    assert "wrong turns cost nothing" in page
    assert "driving_score" in caplog.text and str(tmp_path / "own/report.html") in caplog.text


def test_saturation_is_told(simulate):
    assert "saturates" in summary(STUDY, simulate(STUDY, lambda *_: 99.8, seed_sd=0.05))[1]
    assert "saturates" not in summary(STUDY, simulate(STUDY, truth))[1]


def test_the_ranking_can_rest_on_the_unseen_town(simulate):
    study = Study.model_validate(SETTINGS | {"rank_on": {"seen_town": False}})
    ranked, text = summary(study, simulate(study, truth))
    assert ranked["mean"].iloc[0] == pytest.approx(82.5, abs=1) and "fair" not in text


def test_rows_are_not_redrawn_under_settings_that_did_not_make_them(tmp_path, file, simulate):
    simulate(STUDY, truth).write(tmp_path)
    (tmp_path / "as_run.yaml").write_text(yaml.safe_dump(SETTINGS | {"fit": {"epochs": 2}}))
    with pytest.raises(UserError, match="another 'fit'"):
        redraw(file, tmp_path)


def test_rows_of_a_newer_format_are_refused(tmp_path, file, simulate):
    rows = simulate(STUDY, truth)
    Rows(rows.runs.assign(format_version=3), rows.drives).write(tmp_path)
    with pytest.raises(UserError, match=r"runs.csv has format version 3"):
        redraw(file, tmp_path)


def test_rows_that_a_changed_study_would_drop_are_set_aside(tmp_path, simulate):
    rows = simulate(STUDY, truth)
    rows.write(tmp_path)
    set_aside(tmp_path, rows)
    assert not (tmp_path / "earlier").exists()
    set_aside(tmp_path, Rows(rows.runs[1:], rows.drives))
    (earlier,) = (tmp_path / "earlier").iterdir()
    assert len(Rows.read(earlier).runs) == len(rows.runs)


@pytest.mark.parametrize("table", ["runs.csv", "drives.csv"])
def test_a_deleted_table_does_not_stop_the_next_run(tmp_path, simulate, table):
    rows = simulate(STUDY, truth)
    rows.write(tmp_path)
    for name in ("report.html", "as_run.yaml"):
        (tmp_path / name).touch()
    (tmp_path / table).unlink()
    set_aside(tmp_path, rows)
    assert not (tmp_path / "earlier").exists()


def test_seeds_that_all_score_the_same_get_no_interval(tmp_path, file, simulate):
    simulate(STUDY, truth, seed_sd=0).write(tmp_path)
    assert "85.0 (no interval: all seeds are equal)" in redraw(file, tmp_path).read_text()
    assert pd.read_csv(tmp_path / "ranking.csv")[["low", "high"]].isna().all(axis=None)


def test_an_unknown_training_town_is_not_an_unseen_one(simulate):
    rows = simulate(STUDY, truth)
    rows.runs["seen_town"] = "unknown"
    assert list(summaries.by_condition(ScoreGrid(STUDY, rows))) == [
        "unknown town, seen weather",
        "unknown town, unseen weather",
    ]
    study = Study.model_validate(SETTINGS | {"rank_on": {"seen_town": False}})
    ranked, text = summary(study, rows)
    assert ranked.empty and "name no town" in text


DRILLED = SETTINGS | {
    "sweep": {"composition": [10, 4, {"forward": 3, "turn_right": 1}], "size": 2000}
    | {"seed": [0, 1, 2]},
    "evaluate": [
        {"name": "short", "towns": "Town02", "drills": 4},
        {"name": "long", "towns": "Town02", "autonomy": True},
    ],
    "comparisons": [{"name": "Ten", "best": {"composition": 10}}],
}


def test_drills_say_where_a_mix_loses_and_whether_the_routes_agree(tmp_path, simulate, caplog):
    def gain(cell, skill):
        return -40 * (skill == "left_turn" and "forward" in cell.composition)

    (tmp_path / "s.yaml").write_text(yaml.safe_dump(DRILLED))
    study = Study.model_validate(DRILLED)
    rows = simulate(study, lambda cell, _: 80 - 4 * (cell.composition != "10"), skill_gain=gain)
    # Interventions fall as the drills' score rises.
    drilled = rows.drives.groupby("run", sort=False)["drill_score"].mean().shift()
    rows.drives["interventions"] = rows.drives["run"].map(100 - drilled)
    rows.drives["driven_m"] = 1000
    rows.write(tmp_path)
    caplog.set_level("INFO", "steerlab")
    with open_page(redraw(tmp_path / "s.yaml", tmp_path)) as page:
        said, mixes = page.inner_text("body"), page.locator("#mixes tr").all_inner_texts()
    for text in (said, caplog.text):
        assert "mix forward=3,turn_right=1 loses most drill_score on left_turn (4" in text
        assert "9 networks, Spearman's correlation of drill_score with interventions_per_km" in text
        assert "on the routes is -1.00" in text and "of validation_error with" in text
        assert "The SD of drill_score between seeds is 0." in text
        assert "composition" not in text.lower()
    assert mixes[1].split() == ["mix", "10", "20", "30", *["10"] * 5]
    assert mixes[3].split()[2:] == ["75", "25"]
    assert len(pd.read_csv(tmp_path / "skills.csv")) == 12


def test_colours_are_not_stretched_over_noise(simulate):
    scores = ScoreGrid(STUDY, simulate(STUDY, lambda *_: 80, seed_sd=2))
    means = summaries.ranking(scores)[["mean"]]
    low, high = colour_range(means, STUDY.scale, chance_gap(scores))
    assert (means.max() - means.min()).item() < (high - low) / 4
    assert 0 <= low < 80 < high <= 100


def test_one_mix_at_one_size_has_no_heat_map(tmp_path, simulate):
    sweep = {"composition": 10, "size": 2000, "recipe": ["default", "udacity"], "seed": [0, 1]}
    settings = SETTINGS | {"sweep": sweep, "comparisons": []}
    (tmp_path / "s.yaml").write_text(yaml.safe_dump(settings))
    simulate(Study.model_validate(settings), truth).write(tmp_path)
    redraw(tmp_path / "s.yaml", tmp_path)
    assert not {"heat_map", "size"} & {pdf.stem for pdf in tmp_path.glob("figures/*")}
