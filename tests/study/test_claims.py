"""The five claims get the verdicts that a known truth deserves."""

import re

import numpy as np
import pytest

from steerlab_common.records import load_yaml
from study.analysis.grid import ScoreGrid
from study.analysis.power import TYPICAL_DRILL_SD, outlook
from study.analysis.summaries import ranking
from study.analysis.verdicts import judge
from study.settings import find_study
from study.spec.file import Study

CLAIMS = Study.from_yaml(find_study("claims"))


def as_claimed(cell, town):
    score = {"10": 95, "3": 85}.get(cell.composition, 70)
    score -= (15_000 - cell.size) / 1000 * (1.5 if town == "Town02" else 0.5)
    return score - (20 if (cell.composition, cell.size) == ("4", 5000) else 0)


def verdicts(study, rows):
    findings = judge(ScoreGrid(study, rows))
    return findings.groupby("comparison", sort=False)["verdict"].first().to_list()


@pytest.mark.parametrize(
    ("truth", "verdict"),
    [(as_claimed, "supported"), (lambda cell, town: 130 - as_claimed(cell, town), "contradicted")],
)
def test_a_clear_truth_decides_them_all(simulate, truth, verdict):
    assert verdicts(CLAIMS, simulate(CLAIMS, truth)) == [verdict] * 6


@pytest.mark.parametrize(("seed_sd", "verdict"), [(6, "undecided"), (0.3, "no difference")])
def test_equal_mixes_are_no_different_only_if_the_seeds_can_tell(simulate, seed_sd, verdict):
    assert verdicts(CLAIMS, simulate(CLAIMS, lambda *_: 80, seed_sd)) == [verdict] * 6


def mixes(comparisons, count=4, seeds=5, **keys):
    sweep = {"composition": [*range(count)], "size": 2000, "seed": [*range(seeds)]}
    named = [{"name": str(at), **one} for at, one in enumerate(comparisons)]
    evaluate = {"towns": ["Town01", "Town02"], "weather": "ClearNoon", "drills": 4}
    settings = {"collect": {"towns": "Town01"}, "sweep": sweep, "evaluate": evaluate}
    return Study.model_validate(settings | {"comparisons": named} | keys)


def beats(first, second, **keys):
    return {"better": {"composition": first}, "than": {"composition": second}, **keys}


@pytest.mark.parametrize(
    ("parts", "keys", "verdict"),
    [
        ([beats(0, 1)], {}, "no difference"),
        ([beats(0, 1)], {"margin": 0.01}, "undecided"),
        ([beats(0, 1)], {"metric": "gap_m"}, "undecided"),
        ([beats(0, 1)], {"metric": "gap_m", "margin": 3}, "no difference"),
        ([beats(0, 1), beats(0, 2)], {}, "no difference"),
        ([beats(0, 1), beats(0, 2, by=10)], {}, "no difference"),
        ([beats(0, 2), beats(0, 2, by=10)], {}, "undecided"),
        ([beats(0, 1), beats(2, 0)], {}, "contradicted"),
    ],
)
def test_the_margin_and_compound_claims(simulate, parts, keys, verdict):
    study = mixes([{"all": parts}], **keys)
    rows = simulate(study, lambda cell, _: 70 if cell.composition == "2" else 80)
    assert verdicts(study, rows) == [verdict]


def test_a_comparison_can_have_a_metric_of_its_own(simulate):
    tests = [{"name": "drills", "drills": 4}, {"name": "long", "autonomy": True}]
    keys = {
        "evaluate": [test | {"towns": "Town02"} for test in tests],
        "rank_on": {"test": "drills"},
    }
    claims = [beats(0, 1), beats(0, 1, metric="autonomy_pct"), beats(0, 1, metric="gap_m")]
    study = mixes(claims, **keys)
    rows = simulate(study, lambda cell, _: 80 + 10 * (cell.composition == "0"))
    rows.drives["autonomy_pct"] *= 0.1
    assert verdicts(study, rows) == ["supported", "supported", "contradicted"]
    assert judge(ScoreGrid(study, rows))["difference"][1] == pytest.approx(1, abs=0.1)
    with pytest.raises(ValueError, match="no test measures autonomy_pct"):
        mixes(claims)


def test_a_claim_can_be_about_one_skill(simulate):
    study = mixes([beats(0, 1, where={"skill": skill}) for skill in ("left_turn", "keep_lane")])
    weak = lambda cell, skill: -20 * ((cell.composition, skill) == ("1", "left_turn"))  # noqa: E731
    rows = simulate(study, lambda *_: 80, skill_gain=weak)
    assert verdicts(study, rows) == ["supported", "no difference"]


@pytest.mark.parametrize("table", range(16))
def test_a_claim_and_the_ranking_never_disagree(simulate, table):
    rng = np.random.default_rng(table)
    pairs = [rng.choice(4, 2, replace=False).tolist() for _ in range(rng.choice([1, 2, 9]))]
    claims = [{"best": {"composition": mix}} for mix in range(4)] + [beats(*p) for p in pairs]
    keys = {"rank_on": {"town": "Town02"}} if table % 2 else {}
    study = mixes(claims, seeds=rng.choice([3, 5]), **keys)
    levels = {town: rng.normal(80, 2, 4) for town in ("Town01", "Town02")}
    rows = simulate(study, lambda cell, town: levels[town][int(cell.composition)], 1, table)
    found, standing = verdicts(study, rows), ranking(ScoreGrid(study, rows))["standing"]
    for mix in range(4):
        assert (found[mix] == "supported") == (standing[mix] == "best")
        assert (found[mix] == "contradicted") == (standing[mix] == "behind")
    for (first, second), verdict in zip(pairs, found[4:], strict=True):
        assert verdict != "supported" or standing[second] == "behind"
        assert verdict != "contradicted" or standing[first] == "behind"
        assert standing[first] != "best" or verdict == "supported"


def test_best_is_corrected_once_however_many_claims_there_are(simulate):
    def interval(claims):
        study = mixes([{"best": {"composition": 0}}, *claims])
        return judge(ScoreGrid(study, simulate(study, lambda *_: 80))).loc[0, ["low", "high"]]

    assert interval([]).equals(interval([beats(1, 2), beats(2, 3)]))


def test_the_dry_run_uses_a_typical_sd_until_there_are_results(simulate):
    study = mixes([beats(0, 1)])
    rows = simulate(study, lambda *_: 80, seed_sd=3)
    measured = " ".join(outlook(ScoreGrid(study, rows)))
    assert float(re.search(r"SD of drill_score is (\S+)\.", measured)[1]) == pytest.approx(3, abs=1)
    rows.runs["status"] = "waiting"
    guessed = " ".join(outlook(ScoreGrid(study, rows)))
    assert f"taken as {TYPICAL_DRILL_SD}" in guessed and "margin of 3 takes" in guessed
    assert f"±{1.425 * TYPICAL_DRILL_SD:.1f}" in guessed
    assert "SDs" in " ".join(outlook(ScoreGrid(mixes([], metric="gap_m"), rows)))


def test_one_seed_decides_nothing(simulate):
    rows = simulate(CLAIMS, as_claimed)
    rows.runs.loc[rows.runs["seed"] != "0", "status"] = "waiting"
    assert verdicts(CLAIMS, rows) == ["undecided"] * 6


def test_an_interval_ends_where_the_metric_does(simulate):
    rows = simulate(CLAIMS, as_claimed, seed_sd=100)
    rows.runs.loc[rows.runs["seed"] > "1", "status"] = "waiting"
    findings = judge(ScoreGrid(CLAIMS, rows))
    plain = findings[~findings["statement"].str.contains("by more in")]
    assert (plain["low"].min(), plain["high"].max()) == (-100, 100)


def test_nothing_is_best_while_a_rival_is_unfinished(simulate):
    rows = simulate(CLAIMS, as_claimed)
    rows.runs.loc[rows.runs["composition"] == "15", "status"] = "waiting"
    assert verdicts(CLAIMS, rows)[0] == "undecided"


def test_sides_are_matched_on_the_axes_that_they_do_not_name(simulate):
    """Mix 10 is also swept at small sizes, where mix 8 is not."""
    findings = judge(ScoreGrid(CLAIMS, simulate(CLAIMS, as_claimed)))
    differences = findings.set_index("statement")["difference"]
    assert differences["mix 10 beats mix 8, where recipe default"] == pytest.approx(25, abs=1)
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


def test_less_is_better_for_a_gap(simulate):
    study = Study.model_validate(load_yaml(find_study("claims")) | {"metric": "gap_m"})
    assert verdicts(study, simulate(study, as_claimed)) == ["contradicted"] * 6
