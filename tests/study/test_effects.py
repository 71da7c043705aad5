"""Effects, on synthetic scores with a known truth. benchmarks.mixes runs more."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.mixes import SHAPES, effects_coverage, random_mixes, the_sixteen
from scenarios.compositions import load_composition
from study.analysis.effects import fit_effects
from study.report import redraw
from study.spec.file import Study

TURN_RECOVERIES = [f"recuperations_turn_{way}" for way in ("left", "right", "right_departure")]


def effects(shares, score):
    return fit_effects(shares, pd.DataFrame({"all": score}))


def test_an_increase_is_taken_from_the_others_in_proportion():
    shares = random_mixes(20, 3)
    found = effects(shares, 0.5 * shares["m0"]).table.set_index("maneuver")["effect"]
    mean = shares.mean()
    assert found["m0"] == pytest.approx(5)
    assert found["m1"] == pytest.approx(-5 * mean["m0"] / (mean["m0"] + mean["m2"]))


@pytest.mark.parametrize("mixes", [the_sixteen(), random_mixes()], ids=["sixteen", "random"])
@pytest.mark.parametrize("shape", [*SHAPES][:2])
def test_the_intervals_cover_the_truth(shape, mixes):
    assert effects_coverage(shape, mixes, noise_sd=1, trials=60) >= 0.92  # 60 leave ±0.03


def test_the_sixteen_cannot_separate_the_turn_recoveries():
    shares = the_sixteen()
    found = effects(shares, shares["turn_left"])
    assert found.inseparable == TURN_RECOVERIES
    assert found.table.set_index("maneuver").loc["turn_left", "effect"] == pytest.approx(
        10, abs=0.1
    )


def test_a_share_that_never_changes_has_no_effect_and_gives_up_nothing():
    shares = (0.7 * random_mixes(20, 2)).assign(forward=30)
    found = effects(shares, shares["m0"])
    assert found.fixed == ["forward"]
    assert found.table["effect"].to_list() == pytest.approx([10, -10])


def test_mixes_left_out_show_whether_the_fit_predicts():
    shares, noise = random_mixes(20), np.random.default_rng(0).normal(size=20)
    (real, plain), (idle, level) = (
        effects(shares, score).errors.loc["all"] for score in (shares["m0"] + noise, noise)
    )
    assert real < plain / 2 and idle > level


def test_too_few_mixes_give_no_effects():
    for count, enough in ((1, False), (14, False), (15, True)):
        shares = random_mixes(count)
        assert bool(effects(shares, shares["m0"])) == enough


def test_the_report_says_which_maneuver_teaches_which_skill(tmp_path, simulate):
    (file := tmp_path / "study.yaml").write_text(
        "collect: {towns: Town01}\n"
        f"sweep: {{composition: {[*range(16)]}, size: 2000}}\n"
        "evaluate: {towns: Town02, weather: ClearNoon, drills: 4}\n"
    )

    def gain(cell, skill):
        return (
            50 * float(load_composition(cell.composition).shares["turn_left"]) * ("left" in skill)
        )

    simulate(Study.from_yaml(file), lambda *_: 70, 0.05, skill_gain=gain).write(tmp_path)
    page = redraw(file, tmp_path).read_text("utf-8")
    assert f"cannot separate the effects of {', '.join(TURN_RECOVERIES)}" in page
    assert '<figure id="effects">' in page
    table = pd.read_csv(tmp_path / "effects.csv")
    assert [*table] == ["maneuver", "skill", "effect", "low", "high"]
    taught = table[table["maneuver"] == "turn_left"].set_index("skill")["effect"]
    assert taught[["left_turn", "right_turn", "all"]].to_list() == pytest.approx(
        [5, 0, 1.25], abs=0.3
    )
