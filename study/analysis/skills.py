"""What drills add to a study: scores by skill, and whether they agree with the routes."""

from collections.abc import Iterator

import pandas as pd

from study.analysis.grid import ScoreGrid
from study.analysis.summaries import BEHIND, leader, means
from study.spec.cells import Selection
from study.spec.metric import STUDY_METRICS

ERROR = "validation_error"
_LOSSES_SHOWN = 3
_FEWEST_TO_CORRELATE = 5


def on_drills(scores: ScoreGrid) -> ScoreGrid:
    """The study's own metric where drills have it or there are none, or else their score."""
    drills = [test.measures(scores.metric) for test in scores.study.evaluate if test.drills]
    return scores if all(drills) else scores.of_metric("drill_score")


def all_skills(drills: ScoreGrid) -> Selection:
    """The drives of every skill, in the towns and weathers that the ranking rests on."""
    test = drills.study.rank_on.test if drills.metric == drills.study.scale.name else None
    return drills.study.rank_on.model_copy(update={"skill": None, "test": test})


def by_skill(drills: ScoreGrid) -> pd.DataFrame:
    """`means` for each skill."""
    among = all_skills(drills)
    skills = [skill for skill in among.of(drills.drives)["skill"].unique() if skill]
    tables = [means(drills, among | Selection(skill=(one,))).assign(skill=one) for one in skills]
    return pd.concat(tables) if tables else means(drills, among).assign(skill="")[:0]


def skill_grid(skills: pd.DataFrame, ranked: pd.DataFrame) -> pd.DataFrame:
    """The means of `by_skill`, with a row for each setup from the best on."""
    grid = skills.pivot(columns="skill", values="mean")[skills["skill"].unique()]
    return grid.reindex(ranked.index).dropna(how="all")


def losses(grid: pd.DataFrame, ranked: pd.DataFrame, sign: int) -> dict[int, "pd.Series[float]"]:
    """For each setup that is behind, the skills on which it lies furthest behind the leader."""
    behind = ranked.index[ranked["standing"] == BEHIND].intersection(grid.index, sort=False)
    if behind.empty or leader(ranked) not in grid.index:
        return {}
    lost = sign * (grid.loc[leader(ranked)] - grid)
    worst = {setup: lost.loc[setup].nlargest(_LOSSES_SHOWN) for setup in behind}
    return {setup: skills[skills > 0] for setup, skills in worst.items() if skills.max() > 0}


def networks(scores: ScoreGrid) -> pd.DataFrame:
    """A row for each network: what is cheap to measure, and in the last column how it drove."""
    study, by = scores.study, ["setup", "replicate"]
    table = scores.counted.groupby(by)[[ERROR]].first()
    on_routes = (name for name in ("interventions_per_km", scores.metric, "lane_score"))
    routes = [test for test in study.evaluate if not test.drills]
    driving = next((name for name in on_routes if any(t.measures(name) for t in routes)), None)
    if driving is None or not study.tests_of("drill_score"):
        driven = study.rank_on.of(scores.drives).groupby(by)[scores.metric].mean()
        return table.join(driven, how="inner")
    drives = scores.all_drives
    driven = drives[drives["test"].isin([test.name for test in routes if test.measures(driving)])]
    rate = getattr(STUDY_METRICS.get(driving), "total", None)
    table["drill_score"] = drives.groupby(by)["drill_score"].mean()
    table[driving] = pd.Series(
        {
            network: rate(own) if callable(rate) else own[driving].mean()
            for network, own in driven.groupby(by)
        },
        dtype=float,
    )
    return table[["drill_score", ERROR, driving]]


def correlations(table: pd.DataFrame) -> Iterator[tuple[str, float, int]]:
    """Spearman's, of each column of `networks` with the last, and over how many networks."""
    *guides, driving = table.columns
    for guide in guides:
        both = table[[guide, driving]].dropna()
        if len(both) >= _FEWEST_TO_CORRELATE and both.nunique().min() > 1:
            yield guide, both[guide].corr(both[driving], method="spearman"), len(both)
