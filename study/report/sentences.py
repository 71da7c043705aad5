"""What the page and the terminal both say of a study."""

from collections.abc import Iterator

import pandas as pd

from scenarios.generated.names import abridged
from study.analysis import skills, summaries
from study.analysis.grid import ScoreGrid
from study.analysis.rows import FAILED, UNKNOWN
from study.analysis.statistics import pooled_sd
from study.spec.cells import NEW
from study.spec.search import BEST_MIX

_WEAKEST = 3


def seed_spread(scores: ScoreGrid) -> Iterator[str]:
    sd, df = pooled_sd(scores.values(scores.study.rank_on))
    if df:
        yield (
            f"The SD of {scores.metric} between seeds is {sd:.{scores.scale.decimals + 1}f}, "
            f"pooled over the setups (degrees of freedom: {df:,})."
        )


def skill_losses(scores: ScoreGrid, ranked: pd.DataFrame) -> Iterator[str]:
    drills = skills.on_drills(scores)
    grid = skills.skill_grid(skills.by_skill(drills), ranked)
    for setup, lost in skills.losses(grid, ranked, drills.scale.sign).items():
        name, worst = ranked["name"][setup], _listed(lost, drills)
        yield f"Against the leader, {name} loses most {drills.metric} on {worst}."


def weakest_skills(scores: ScoreGrid) -> Iterator[str]:
    """Of a lone model."""
    drills = skills.on_drills(scores)
    means = skills.by_skill(drills).set_index("skill")["mean"]
    if len(means) > _WEAKEST:
        weakest = means.sort_values(ascending=drills.scale.sign > 0).head(_WEAKEST)
        yield f"Its weakest skills, by {drills.metric}, are {_listed(weakest, drills)}."


def _listed(by_skill: "pd.Series[float]", drills: ScoreGrid) -> str:
    return ", ".join(f"{skill} ({drills.scale.text(value)})" for skill, value in by_skill.items())


def agreement(scores: ScoreGrid) -> Iterator[str]:
    """Where there are drills and routes: whether they put the networks in the same order."""
    table = skills.networks(scores)
    for guide, rho, count in (
        skills.correlations(table) if "drill_score" in table.columns[:-1] else ()
    ):
        yield (
            f"Over {count:,} networks, Spearman's correlation of {guide} with "
            f"{table.columns[-1]} on the routes is {rho:.2f}."
        )


def searched(scores: ScoreGrid) -> Iterator[str]:
    """Of a search's final test: where its choice came from, and its gap to the expert."""
    study = scores.study
    if not (study.search and study.is_final_test):
        return
    yield (
        f"Mix {BEST_MIX} was chosen by {study.search.networks:,} trainings, on drills in "
        f"{', '.join(abridged(study.search.validation.town))}. These results use none of those "
        "networks, seeds or towns, so the winner's luck is not in them."
    )
    gaps = summaries.means(scores.of_metric("gap_m"), skills.all_skills(skills.on_drills(scores)))
    own = gaps["composition"] == BEST_MIX
    for gap_m in gaps["mean"][own]:
        for rival in gaps[~own & (gaps["mean"] > 0)].to_dict("records"):
            yield (
                f"Its mean gap_m is {gap_m:.3f}, which is {gap_m / rival['mean']:.2f} times the "
                f"{rival['mean']:.3f} of {rival['name']}."
            )


def notes(scores: ScoreGrid, ranked: pd.DataFrame) -> Iterator[str]:
    """What a reader must know before trusting the figures."""
    study = scores.study
    done = len(scores.counted.drop_duplicates(["setup", "replicate"]))
    failures = scores.runs[scores.runs["status"] == FAILED]
    failed = len(failures.drop_duplicates(["setup", "replicate"]))
    if done < len(scores.cells):
        yield (
            f"Unfinished: {done:,} of {len(scores.cells):,} cells are finished"
            + (f" and {failed:,} failed" if failed else "")
            + ". The ranking and the verdicts rest on the finished ones, and may change."
        )
    if study.search and not study.is_final_test:
        yield (
            "These are the trainings that a search chooses by. Each mix has one seed, so the best "
            "scores here are partly luck. Only its final test says how good its choice is."
        )
    if len(scores.setups) > 1 and (sentence := summaries.saturation(ranked, study.scale)):
        yield sentence
    if study.rank_on.wanted and (sentence := summaries.unfairness(scores, study.rank_on)):
        yield sentence
    yield from _training_notes(scores)
    if (scores.setups["start_from"] != NEW).any():
        yield "A fine-tuned model has had its parent's frames and steps as well as its own."
    noted = scores.runs[scores.runs["test_note"] != ""]
    yield from (noted["town"] + ": " + noted["test_note"]).unique()
    driven = scores.drives[scores.drives["not_driven"] == ""]
    if blank := driven[scores.metric].isna().sum():
        yield (
            f"{scores.metric} has no value for {blank:,} of the {len(driven):,} drives, "
            "and its means are over the rest."
        )
    for column in ("seen_town", "seen_weather"):
        if UNKNOWN in set(scores.drives[column]):
            what = column.removeprefix("seen_")
            yield f"Some training frames name no {what}, so a test {what} may have been seen."
    if "embedded" in set(scores.runs["simulator"]):
        yield "These are results of the embedded simulator. They are not CARLA scores."
    if any(test.junction_rule == "any" and not test.drills for test in study.evaluate):
        yield "Any legal exit from a junction is accepted: wrong turns cost nothing."


def _training_notes(scores: ScoreGrid) -> Iterator[str]:
    """Where a mix was changed or frames went unused, by each setup's first seed."""
    noted = scores.counted[scores.counted["training_note"] != ""].drop_duplicates("setup")
    for note, runs in noted.groupby("training_note", sort=False):
        yield f"{'; '.join(scores.names[runs['setup']])}: {note}"
