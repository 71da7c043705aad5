"""routes.csv, with a row for each drive, and the means, intervals and rates over its rows."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from evaluate.scoring.metrics import METRICS, Metric
from scenarios.geometry import Floats
from steerlab_common.registry import Registry
from steerlab_common.tables import read_csv

_FIRST = dict.fromkeys(("simulator", "map", "town", "route", "weather"), "str")
_FIRST |= {"repeat": "Int64", "status": "str", "outcome": "str", "ending": "str"}
_LAST = {"driver": "str", "rules": "str", "drive": "str", "driven": "bool", "error": "str"}


def _columns(metrics: Registry[Metric]) -> dict[str, str]:
    return _FIRST | {name: metric.dtype for name, metric in metrics.items()} | _LAST


def is_reserved(name: str) -> bool:
    """Whether tables of drives or of totals already use this name for something else."""
    metric, _, end = name.rpartition("_")
    derived = metric in METRICS and end in ("low", "high", "count")
    return derived or name in (*_FIRST, *_LAST, "drives", "planned", "turns")


def route_table(
    rows: Iterable[Mapping[str, object]], metrics: Registry[Metric] = METRICS
) -> pd.DataFrame:
    """What a row does not give stays empty."""
    columns = _columns(metrics)
    return pd.DataFrame(list(rows), columns=list(columns)).astype(columns).round(6)


def read_route_table(path: Path, metrics: Registry[Metric] = METRICS) -> pd.DataFrame:
    columns = _columns(metrics)
    return read_csv(path, columns).reindex(columns=list(columns)).astype(columns)


def totals(
    routes: pd.DataFrame, by: Sequence[str] = (), metrics: Registry[Metric] = METRICS
) -> pd.DataFrame:
    """A row for each group of the columns `by`, or one for all. Only finished drives count.

    A score with an upper limit also has the ends of its 95% interval, as NAME_low and NAME_high.
    NAME_count is how many drives have a value.
    """
    return by_group(routes, by, partial(_total, metrics=metrics))


def by_group(
    table: pd.DataFrame, by: Sequence[str], total: Callable[[pd.DataFrame], dict[str, float]]
) -> pd.DataFrame:
    groups = table.groupby(list(by), sort=False, dropna=False) if by else [((), table)]
    return pd.DataFrame(dict(zip(by, key, strict=True)) | total(rows) for key, rows in groups)


def _total(routes: pd.DataFrame, metrics: Registry[Metric]) -> dict[str, float]:
    done = routes[routes["driven"]].astype(dict.fromkeys(metrics, float))
    # Drives of one route are alike, so together they count once.
    by_route = done.groupby(["town", "route"], dropna=False)[list(metrics)].mean()
    total: dict[str, float] = {"drives": len(done), "planned": len(routes)}
    for name, metric in metrics.items():
        total[f"{name}_count"] = done[name].count()
        if callable(metric.total):
            total[name] = metric.total(done)
        else:
            total[name] = done[name].agg(metric.total) if done[name].count() else np.nan
        if metric.best:
            bounds = mean_interval(by_route[name].dropna().to_numpy(), 0, metric.best)
            total[f"{name}_low"], total[f"{name}_high"] = bounds
    return total


def mean_interval(values: Floats, least: float, most: float, tail: float = 0.025) -> Floats:
    """Both ends, for the mean of a figure that runs from `least` to `most`."""
    shares = (values - least) / (most - least)
    ends = least_mean(shares, tail), 1 - least_mean(1 - shares, tail)
    return least + (most - least) * np.array(ends)


def least_mean(shares: Floats, tail: float = 0.025) -> float:
    """The low end of a 95% interval for the mean of a figure that runs from 0 to 1.

    Student's t trusts the spread that was seen, but scores are mostly full marks with a rare
    disaster, which a few routes will often miss. Gaffke's bound allows for it: the values and one
    more of 0 get random weights, and a beta distribution stands in for their weighted mean. For
    passes and failures this is Clopper and Pearson's interval.
    """
    if len(shares) < 2:
        return np.nan
    values = np.append(shares.clip(0, 1), 0)
    mean, variance = values.mean(), values.var() / (len(values) + 1)
    if not variance:
        return 0.0
    size = mean * (1 - mean) / variance - 1
    return float(betaincinv(mean * size, (1 - mean) * size, tail))
