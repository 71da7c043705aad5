"""Adding a metric: a user's own function, or an entry in the registry."""

import pickle
from pathlib import Path

import pandas as pd
import pytest

from evaluate.folder import load_evaluation
from evaluate.rescoring import rescore
from evaluate.scoring.metrics import METRICS, Metric
from evaluate.scoring.users_metrics import choose_metrics
from steerlab_common.cli import log
from steerlab_common.errors import UserError
from tests.support import run

WORST = "def worst_m(drive):\n    return {}\nworst_m.higher_is_better = False\n"


def write_metric(answer="drive.lane_offset_m.abs().max()"):
    Path("my_metrics.py").write_text(WORST.format(answer))
    return "my_metrics:worst_m"


def test_a_users_metric_is_a_column_of_every_table_in_two_workers(quick, block, tmp_path):
    flags = "--agent", "straight", "--route-count", 2, "--route-length", 40, "--workers", 2
    flags += "--metric", write_metric(), "--out", "out"
    done = run("evaluate", "--town", block, *flags, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    for name in "routes.csv", "expert.csv":
        table = pd.read_csv(tmp_path / "out" / name)
        assert list(table["worst_m"]) == pytest.approx(list(table["max_offset_m"]), abs=0.01)
        for text in done.stdout, (tmp_path / "out/report.html").read_text():
            assert "worst_m" in text and f"{table['worst_m'].mean():.3f}" in text


def test_an_edited_metric_is_measured_again_and_nothing_is_driven_again(quick):
    folder = quick(metric=write_metric("1.25"), report=True).folder
    driven = {path: path.stat().st_mtime_ns for path in folder.glob("traces/*")}
    edited = quick(metric=write_metric("7.75"), report=True)
    assert (edited.folder, list(edited.routes["worst_m"])) == (folder, [7.75, 7.75])
    page = (folder / "report.html").read_text()
    assert "7.750" in page and "1.250" not in page
    assert list(rescore(folder, "again", metric=write_metric("3"))["worst_m"]) == [3, 3]
    assert list(rescore(folder, "again", metric=write_metric("4"))["worst_m"]) == [4, 4]
    assert "worst_m" not in rescore(folder, "again")
    assert "worst_m" not in quick().routes and not (folder / "report.html").exists()
    assert driven == {path: path.stat().st_mtime_ns for path in driven}


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ("drive.offset", "AttributeError"),
        ("drive.steer", "one finite number"),
        ("'3'", "one finite number"),
        ("float('inf')", "one finite number"),
        ("__import__('sys').exit(3)", "sys.exit"),
    ],
)
def test_a_metric_that_fails_is_named_and_loses_nothing(quick, answer, cause):
    folder = quick(metric=write_metric("1"), baseline=False).folder
    with pytest.raises(UserError, match=f"my_metrics:worst_m.*{cause}.*drives are kept"):
        quick(metric=write_metric(answer), baseline=False)
    assert list(load_evaluation(folder).routes["worst_m"]) == [1, 1]


def test_a_mean_over_some_of_the_drives_says_so_and_a_metric_cannot_change_a_score(quick, caplog):
    answers = iter([None, 2])

    def sometimes(drive):
        drive.loc[:, "steer"] = drive.loc[:, "lane_offset_m"] = 9.0
        return next(answers)

    def mean_steer(drive):
        return drive.steer.abs().mean()

    caplog.set_level("INFO", log.name)
    evaluation = quick(metric=[sometimes, mean_steer], baseline=False, report=True)
    assert evaluation.routes["mean_steer"].max() < 0.5
    assert "2.000 in 1" in caplog.text
    assert "in 1 of the drives" in (evaluation.folder / "report.html").read_text()


@pytest.mark.parametrize("name", ["lane_score", "town", "success_low", "<lambda>"])
def test_a_metric_cannot_take_the_name_of_a_column(name):
    def metric(drive):
        return 0

    metric.__name__ = name
    with pytest.raises(UserError, match=name):
        choose_metrics([metric])


def test_a_metric_says_which_way_is_better_and_its_code_can_be_sent(quick):
    metric = choose_metrics([write_metric()])["worst_m"]
    assert metric.higher_is_better is False
    assert pickle.loads(pickle.dumps(metric.code)) == metric.code


def test_a_result_file_has_nothing_for_a_metric_to_measure(quick):
    with pytest.raises(UserError, match="--metric has no effect"):
        rescore(quick().folder / "results.json", "out", metric=write_metric())


def test_an_entry_in_the_registry_reaches_the_table_and_the_report(quick, monkeypatch):
    """As docs/architecture.md says to add one."""
    entry = Metric("Top speed, m/s", lambda d: d.trace["speed_mps"].max(initial=0), total="max")
    monkeypatch.setitem(METRICS._parts, "top_speed_mps", entry)
    evaluation = quick(report=True)
    stored = pd.read_csv(evaluation.folder / "routes.csv")
    assert list(stored["top_speed_mps"]) == pytest.approx([10 / 3.6] * 2, abs=0.1)
    assert "<td>Top speed, m/s</td><td>2.8" in (evaluation.folder / "report.html").read_text()
