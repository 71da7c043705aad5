"""The five claims get the verdicts that a known truth deserves."""

import pytest

from steerlab_common.records import load_yaml
from study.analysis.verdicts import judge
from study.report.summary import scores_of
from study.settings import find_study
from study.spec.file import Study

CLAIMS = Study.from_yaml(find_study("claims"))


def as_claimed(cell, town):
    score = {"10": 95, "3": 85}.get(cell.composition, 70)
    score -= (15_000 - cell.size) / 1000 * (1.5 if town == "Town02" else 0.5)
    return score - (20 if (cell.composition, cell.size) == ("4", 5000) else 0)


def verdicts(study, rows):
    findings = judge(study.comparisons, scores_of(study, rows))
    return findings.groupby("comparison", sort=False)["verdict"].first().to_list()


@pytest.mark.parametrize(
    ("truth", "verdict"),
    [(as_claimed, "supported"), (lambda cell, town: 130 - as_claimed(cell, town), "contradicted")],
)
def test_a_clear_truth_decides_all_five(simulate, truth, verdict):
    assert verdicts(CLAIMS, simulate(CLAIMS, truth)) == [verdict] * 5


def test_equal_mixes_decide_nothing(simulate):
    assert verdicts(CLAIMS, simulate(CLAIMS, lambda *_: 80, seed_sd=2)) == ["undecided"] * 5


def test_one_seed_decides_nothing(simulate):
    rows = simulate(CLAIMS, as_claimed)
    rows.runs.loc[rows.runs["seed"] != "0", "status"] = "waiting"
    assert verdicts(CLAIMS, rows) == ["undecided"] * 5


def test_an_interval_ends_where_the_metric_does(simulate):
    rows = simulate(CLAIMS, as_claimed, seed_sd=20)
    rows.runs.loc[rows.runs["seed"] == "2", "status"] = "waiting"
    findings = judge(CLAIMS.comparisons, scores_of(CLAIMS, rows))
    plain = findings[~findings["statement"].str.contains("by more in")]
    assert (plain["low"].min(), plain["high"].max()) == (-100, 100)


def test_nothing_is_best_while_a_rival_is_unfinished(simulate):
    rows = simulate(CLAIMS, as_claimed)
    rows.runs.loc[rows.runs["composition"] == "15", "status"] = "waiting"
    assert verdicts(CLAIMS, rows)[0] == "undecided"


def test_sides_are_matched_on_the_axes_that_they_do_not_name(simulate):
    """Mix 10 is also swept at small sizes, where mix 8 is not."""
    findings = judge(CLAIMS.comparisons, scores_of(CLAIMS, simulate(CLAIMS, as_claimed)))
    differences = findings.set_index("statement")["difference"]
    assert differences["composition 10 beats composition 8"] == pytest.approx(25, abs=1)
    assert differences.filter(like="by more in").item() == pytest.approx(13, abs=0.5)


def test_a_model_is_paired_with_itself_across_towns(simulate):
    """Seeds differ by more than the towns do, and the pairing takes that out."""
    study = Study.model_validate(
        {
            "collect": {"towns": "Town01"},
            "sweep": {"composition": 10, "size": 2000, "seed": list(range(6))},
            "evaluate": {"towns": ["Town01", "Town02"]},
            "comparisons": [
                {"name": "home", "better": {"seen_town": True}, "than": {"town": "town02"}}
            ],
        }
    )
    rows = simulate(study, lambda cell, town: 10 * cell.seed + 3 * (town == "Town01"))
    assert verdicts(study, rows) == ["supported"]


def test_less_is_better_for_an_offset(simulate):
    study = Study.model_validate(load_yaml(find_study("claims")) | {"metric": "mean_offset_m"})
    assert verdicts(study, simulate(study, as_claimed)) == ["contradicted"] * 5
