"""What each maneuver teaches: a regression of each skill's score on the mixes' shares."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from study.analysis import skills
from study.analysis.grid import ScoreGrid
from study.analysis.shares import percents
from study.analysis.statistics import ALPHA
from study.analysis.summaries import means
from study.spec.cells import SETUP_AXES, describe, telling_axes

STEP_PCT = 10
"""An effect is that of this many more points of a maneuver's share."""
OVERALL = "all"
"""In place of a skill, for the score over every drive."""
SPARE_MIXES = 3
"""Beyond those that the fit uses up. They show its noise."""

_ROUNDING_PCT = 0.1  # shares that vary by less than this differ only as the tables round them
_MOST_DOUBT = 3  # no figure is given whose error is over this many times that of one mix's score
_MOST_FOLDS = 60


@dataclass(frozen=True)
class Effects:
    table: pd.DataFrame  # maneuver, skill, effect, low, high; NaN where the mixes cannot tell
    # By skill, the root mean square error on mixes left out: of the `fit`, and of the others' mean.
    errors: pd.DataFrame
    mixes: int
    fixed: list[str]  # the maneuvers that have one share in every mix

    @property
    def inseparable(self) -> list[str]:
        return list(self.table["maneuver"][self.table["effect"].isna()].unique())


def fit_effects(shares: pd.DataFrame, scores: pd.DataFrame) -> Effects | None:
    """From each mix's percents, and its mean score by skill. None if there are too few mixes.

    A mix counts once, however many seeds it has, so that what a straight line misses widens the
    intervals. The points that a maneuver gains are taken from the others that vary, in proportion
    to their mean shares (Cox's direction).
    """
    varies = shares.max() - shares.min() > _ROUNDING_PCT
    count, mixes = len(shares), shares.loc[:, varies].to_numpy(float)
    if varies.sum() < 2 or count < 2 + SPARE_MIXES:
        return None

    # scikit-learn takes a second to load, and most studies have too few mixes to need it.
    from sklearn.decomposition import PCA
    from sklearn.dummy import DummyRegressor
    from sklearn.linear_model import LinearRegression
    from sklearn.model_selection import KFold, cross_val_predict

    # Shares add up to 100, and some only ever change together. So the fit is along the directions
    # in which the mixes do differ.
    directions = PCA(svd_solver="full").fit(mixes)
    least_spread = _ROUNDING_PCT * np.sqrt(count)
    rank = int((directions.singular_values_ > least_spread).sum())
    if not rank or (df := count - 1 - rank) < SPARE_MIXES:
        return None
    places, observed = directions.transform(mixes)[:, :rank], scores.to_numpy(float)
    line = LinearRegression().fit(places, observed)
    noise = np.sqrt(((observed - line.predict(places)) ** 2).sum(axis=0) / df)

    usual = mixes.mean(axis=0) / mixes.mean(axis=0).sum()
    steps = STEP_PCT * (np.eye(len(usual)) - usual) / (1 - usual)[:, None]
    along = steps @ directions.components_[:rank].T
    doubt = np.linalg.norm(along / directions.singular_values_[:rank], axis=1)
    unmeasured = np.linalg.norm(steps - along @ directions.components_[:rank], axis=1)
    effect = along @ line.coef_.T
    effect[np.hypot(doubt, unmeasured / least_spread) > _MOST_DOUBT] = np.nan
    reach = stats.t.isf(ALPHA / 2, df) * np.outer(doubt, noise)
    table = pd.DataFrame(
        {
            "effect": effect.ravel(),
            "low": np.ravel(effect - reach),
            "high": np.ravel(effect + reach),
        },
        pd.MultiIndex.from_product([shares.columns[varies], scores], names=["maneuver", "skill"]),
    )

    folds = KFold(min(count, _MOST_FOLDS), shuffle=True, random_state=0)
    errors = {}
    for name, model in (("fit", LinearRegression()), ("mean", DummyRegressor())):
        missed = cross_val_predict(model, places, observed, cv=folds).reshape(count, -1) - scores
        errors[name] = np.sqrt((missed**2).mean())
    return Effects(table.reset_index(), pd.DataFrame(errors), count, list(shares.columns[~varies]))


def study_effects(drills: ScoreGrid) -> tuple[Effects, str] | None:
    """Over the largest group of setups that differ only in their mix, and what sets it apart.

    Of groups with as many mixes, that with the most frames is taken.
    """
    scores = pd.DataFrame({OVERALL: means(drills, skills.all_skills(drills))["mean"]})
    by_skill = skills.by_skill(drills)
    scores = scores.join(skills.skill_grid(by_skill, scores)) if len(by_skill) else scores
    shares = percents(drills)
    setups = drills.labels.loc[shares.index.intersection(scores.index)]
    others = [axis for axis in SETUP_AXES if axis != "composition"]
    groups = [group for _, group in setups.groupby(others, sort=False)]
    if not groups:
        return None
    group = max(groups, key=lambda one: (len(one), float(one["size"].iloc[0] or "inf")))
    effects = fit_effects(
        shares.loc[group.index].dropna(axis="columns", how="all").fillna(0),
        scores.loc[group.index].dropna(axis="columns"),
    )
    apart = [axis for axis in telling_axes(drills.labels) if axis != "composition"]
    return (effects, describe(group[apart].iloc[0])) if effects else None
