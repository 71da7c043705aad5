"""The metric that a study ranks by."""

import math
from dataclasses import dataclass
from pathlib import Path

from evaluate.scoring.metrics import DRILL_METRICS, METRICS, Metric
from evaluate.scoring.users_metrics import choose_metrics
from evaluate.scoring.verdicts import MARGIN
from steerlab_common.errors import UserError

STUDY_METRICS = METRICS.plus(DRILL_METRICS)
AUTONOMY_METRICS = ("autonomy_pct", "interventions", "interventions_per_km")


@dataclass(frozen=True)
class Scale:
    name: str  # of its column
    metric: Metric

    @property
    def sign(self) -> int:
        """1 where more is better, and −1 where less is."""
        return 1 if self.metric.higher_is_better else -1

    @property
    def limits(self) -> tuple[float, float]:
        """The least and the most that it can be."""
        best = self.metric.best
        return (-math.inf, math.inf) if best is None else (0, best or math.inf)

    @property
    def decimals(self) -> int:
        """Enough for a mean over many drives."""
        return 1 if self.metric.near >= 1 else 3

    @property
    def is_score(self) -> bool:
        """Whether it runs from 0 to 100."""
        return self.metric.best == 100

    @property
    def margin(self) -> float:
        """The same share of any metric that has a top. NaN for others: only the user can say."""
        return MARGIN * (self.metric.best or math.nan) / 100

    def text(self, value: float) -> str:
        return f"{value:.{self.decimals}f}"


def find_scale(given: str, folder: Path = Path()) -> Scale:
    """A shipped metric's name, or `module:function` as found from `folder`."""
    metrics = choose_metrics([given], folder) if ":" in given else STUDY_METRICS
    name = [*metrics][-1] if ":" in given else STUDY_METRICS.spelling(given)
    metric = metrics[name]
    if metric.higher_is_better is None:
        raise UserError(
            f"To rank by {given}, say which way is better: {name}.higher_is_better = True or False."
            if metric.code
            else f"metric: {name} only describes a drive, so nothing can be ranked by it."
        )
    return Scale(name, metric)
