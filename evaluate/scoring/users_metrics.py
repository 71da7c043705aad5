"""A user's own metric: a function from a drive, as a DataFrame, to a number."""

import math
from collections.abc import Iterable
from functools import partial
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from evaluate.scoring.metrics import DRILL_METRICS, METRICS, Metric
from evaluate.scoring.score import ScoredDrive
from evaluate.scoring.totals import is_reserved
from simulator.world import is_kerb
from steerlab_common.errors import UserError
from steerlab_common.registry import Registry
from steerlab_common.user_code import UserCode, describe_error, find_function

_OF_DRILLS = {*DRILL_METRICS, "drill", "drills", "skill", "hit", "low", "high", "straight_score"}


def choose_metrics(given: Iterable[Any], folder: Path = Path()) -> Registry[Metric]:
    """The shipped metrics, and these: functions, or `module:function` as found from `folder`."""
    metrics = METRICS
    for code in dict.fromkeys(find_function(each, "metric", folder) for each in given):
        if not code.name.isidentifier() or is_reserved(code.name) or code.name in _OF_DRILLS:
            raise UserError(f"A metric's column has its name, which cannot be {code.name}.")
        higher_is_better = getattr(code.load(), "higher_is_better", None)
        if not isinstance(higher_is_better, bool | None):
            raise UserError(f"The higher_is_better of {code.spec} must be True or False.")
        measure = partial(_call, code)
        metric = Metric(
            code.name, measure, decimals=3, higher_is_better=higher_is_better, code=code
        )
        metrics = metrics.plus({code.name: metric}, code.spec)
    return metrics


def stored_metrics(names: Iterable[str]) -> Registry[Metric]:
    """Enough to read and total the columns of these users' metrics, without their code."""
    return METRICS.plus({name: Metric(name, lambda _: None, decimals=3) for name in names})


def drive_table(drive: ScoredDrive) -> pd.DataFrame:
    """A row for each tick: the trace, and where the car was in its lane and on its route."""
    trace, progress = drive.trace, drive.progress
    blows = [contact.tick for contact in trace.contacts if not is_kerb(contact.type_id)]
    return trace.ticks.assign(
        lane_offset_m=drive.lanes.offset_m,
        lane_width_m=progress.path.width_m[progress.nearest],
        in_junction=progress.path.in_junction[progress.nearest],
        travelled_m=trace.travelled_m,
        route_m=progress.path.s_m[progress.passed],
        collision=np.isin(np.arange(len(trace)), blows),
    ).copy()


def _call(code: UserCode, drive: ScoredDrive) -> float | None:
    return call_metric(code, drive_table(drive)) if len(drive.trace) else None


def call_metric(code: UserCode, ticks: pd.DataFrame) -> float | None:
    """A metric that fails stops the command: a mean over the drives that it survives would lie."""
    kept = "The drives are kept: mend it, and run the same command."
    try:
        answer = code.load()(ticks)
    except (Exception, SystemExit) as error:
        raise UserError(
            f"The metric {code.spec} failed: {describe_error(error)}. {kept}"
        ) from error
    if answer is None or answer is pd.NA:
        return None
    if not isinstance(answer, Real | np.bool_) or math.isinf(answer):
        raise UserError(
            f"The metric {code.spec} must return one finite number, or None where it has nothing "
            f"to measure, and it returned {' '.join(repr(answer).split()):.60}. {kept}"
        )
    return float(answer)
