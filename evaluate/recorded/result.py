"""The result of a test on recorded frames, and what it means in words."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from evaluate.recorded.steering import ANSWERS, HOLDS, STRAIGHT, TURN_DEG
from training.learning.errors import error_table


@dataclass(frozen=True, eq=False)
class RecordedTest:
    folder: Path
    driver: str
    dataset: Path
    frames: pd.DataFrame  # a row for each frame
    notes: list[str]  # what a reader must know to judge the figures

    @cached_property
    def maneuvers(self) -> pd.DataFrame:
        """A row for each maneuver, and a last one for all frames."""
        groups = [*(group for _, group in self.frames.groupby("maneuver")), self.frames]
        probes = pd.concat(
            group[["holds", "answers"]].astype(float).agg(["count", "mean"]) for group in groups
        )
        return error_table(self.frames).assign(
            straight_frames=probes.loc[["count"], "holds"].to_numpy(int),
            holds_pct=100 * probes.loc[["mean"], "holds"].to_numpy(),
            answers_pct=100 * probes.loc[["mean"], "answers"].to_numpy(),
        )

    @property
    def holds_pct(self) -> float | None:
        """None where no frame is straight."""
        return self._overall("holds_pct")

    @property
    def answers_pct(self) -> float | None:
        return self._overall("answers_pct")

    def findings(self) -> Iterator[str]:
        straight = f"straight frames, whose label is within ±{STRAIGHT:g}"
        if self.holds_pct is None:
            yield f"There are no {straight}, so 'holds' and 'answers' are not measured."
            return
        yield (
            f"Holds: {self.holds_pct:.0f}%. That is the share of the "
            f"{self._overall('straight_frames'):,.0f} {straight}, on which it steers within "
            f"±{HOLDS:g}."
        )
        yield (
            f"Answers: {self.answers_pct:.0f}%. On that share of them it steers back by "
            f"{ANSWERS:g} or more when the picture is turned by {TURN_DEG:g}°, both left and right."
        )

    def _overall(self, column: str) -> float | None:
        value = self.maneuvers[column].iloc[-1]
        return None if pd.isna(value) else float(value)
