"""How large a difference a study's seeds can find."""

import math
from collections.abc import Iterator

import numpy as np

from study.analysis.grid import ScoreGrid
from study.analysis.statistics import POWER, expected_reach, pair_alpha, pooled_sd
from study.analysis.verdicts import planned_alpha

TYPICAL_DRILL_SD = 1.4
"""Of `drill_score` between training seeds, for 15,000 frames and 400 drills in an unseen town."""
_ENOUGH_DF = 6  # fewer leave a measured SD uncertain by more than a third
_MOST_SEEDS = 100


def outlook(scores: ScoreGrid) -> Iterator[str]:
    study, metric, setups = scores.study, scores.metric, len(scores.setups)
    seeds = int(scores.cells["setup"].value_counts().min())
    if setups == 1:
        return
    sd, df = pooled_sd(scores.values(study.rank_on))
    if df >= _ENOUGH_DF and sd > 0:
        yield f"Between the finished seeds, the SD of {metric} is {scores.scale.text(sd)}."
    elif scores.scale.is_score:
        sd = TYPICAL_DRILL_SD
        yield f"With too few results yet, the SD of {metric} between seeds is taken as {sd:g}."
        if metric != "drill_score":
            yield f"That is typical of drill_score, and {metric} may vary more."
    else:
        sd = math.nan
        yield f"With too few results yet, the SD of {metric} between seeds is not known."

    def size(sds: float) -> str:
        return f"{sds:.1f} SDs" if math.isnan(sd) else scores.scale.text(sds * sd)

    levels = {"the ranking": pair_alpha(setups)}
    if planned_alpha(scores) > levels["the ranking"] and setups > 2:
        levels["a pair named under 'comparisons'"] = planned_alpha(scores)
    if seeds == 1:
        yield "With one seed, no difference can be found."
    for what, alpha in levels.items() if seeds > 1 else ():
        reach, found = map(size, expected_reach(setups, seeds, alpha))
        yield (
            f"With {seeds} seeds, {what} can find a difference of {found} in {POWER:.0%} of "
            f"studies (intervals of about ±{reach})."
        )
    if (in_sds := study.least_that_matters / sd) > 0:
        needs = (f"{_seeds_for(in_sds, setups, a)} seeds for {what}" for what, a in levels.items())
        yield f"Finding the margin of {study.least_that_matters:g} takes {', or '.join(needs)}."


def chance_gap(scores: ScoreGrid) -> float:
    """How far apart chance can put equal setups, but at least the margin. 0 if neither is known."""
    sd, df = pooled_sd(scores.values(scores.study.rank_on))
    setups = len(scores.setups)
    seeds = 1 + math.ceil(df / setups)
    gap = sd * expected_reach(setups, seeds, pair_alpha(setups))[0] if df else 0
    return float(np.fmax(gap, scores.study.least_that_matters))


def _seeds_for(difference_sds: float, setups: int, alpha: float) -> str:
    for seeds in range(2, _MOST_SEEDS + 1):
        if expected_reach(setups, seeds, alpha)[1] <= difference_sds:
            return str(seeds)
    return f"over {_MOST_SEEDS}"
