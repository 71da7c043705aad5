"""The Leaderboard's record of a route, and reading anyone's file of them."""

import json
from pathlib import Path
from typing import Any, Self

from pydantic import ConfigDict, Field, field_validator, model_validator

from evaluate.rules import COLLISIONS, RULES, Kind, Rules, Status, stated_number
from steerlab_common.errors import UserError
from steerlab_common.files import read_text
from steerlab_common.records import Record

LIMIT_MB = 50


class _Open(Record):
    """Forks of the Leaderboard add keys of their own, which are carried along."""

    model_config = ConfigDict(extra="allow")

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        return data


class Scores(_Open):
    score_route: float = Field(ge=0, le=100.01)
    score_penalty: float | None = None
    score_composed: float | None = None


class Meta(_Open):
    route_length: float | None = Field(None, ge=0, le=1e9)
    duration_game: float | None = Field(None, ge=0, le=1e9)
    duration_system: float | None = Field(None, ge=0, le=1e9)

    @field_validator("duration_game", "duration_system", mode="before")
    @classmethod
    def _not_measured(cls, seconds: Any) -> Any:
        """The Leaderboard stores -1 for a duration that it was not given."""
        return None if seconds == -1 else seconds


class RouteRecord(_Open):
    route_id: str | int
    status: str
    infractions: dict[str, list[str]]
    scores: Scores
    meta: Meta = Meta()

    @field_validator("infractions")
    @classmethod
    def _can_be_scored(cls, infractions: dict[str, list[str]]) -> dict[str, list[str]]:
        RULES["2.0"].penalty(infractions)
        off_lane_km(infractions)
        return infractions

    @property
    def completed(self) -> bool:
        return self.status in (Status.COMPLETED, Status.PERFECT)

    @property
    def km(self) -> float | None:
        length_m = self.meta.route_length
        return None if length_m is None else self.scores.score_route / 100 * length_m / 1000

    def count(self, *kinds: str) -> int:
        return sum(len(self.infractions.get(kind, ())) for kind in kinds)

    def scored(self, rules: Rules) -> Self:
        """This record with the penalty, score and status that `rules` give it."""
        penalty, completion = rules.penalty(self.infractions), self.scores.score_route
        scores = Scores(
            score_route=completion, score_penalty=penalty, score_composed=completion * penalty
        )
        status = self.status
        if self.completed:
            faultless = rules.generation == 2 and not self.count(*self.infractions)
            status = Status.PERFECT if faultless else Status.COMPLETED
        return self.model_copy(update={"scores": scores, "status": str(status)})

    def columns(self) -> dict[str, object]:
        """What routes.csv can say from a record alone."""
        return {
            "status": self.status,
            "route_length_m": self.meta.route_length,
            "completion_pct": self.scores.score_route,
            "penalty": self.scores.score_penalty,
            "driving_score": self.scores.score_composed,
            "success": self.completed and not self.count(*COLLISIONS),
            "infractions": self.count(*self.infractions),
            "collisions": self.count(*COLLISIONS),
            "red_lights": self.count(Kind.RED_LIGHT),
            "stop_signs": self.count(Kind.STOP_SIGN),
            "duration_s": self.meta.duration_game,
        }


class _Checkpoint(_Open):
    records: list[RouteRecord]
    progress: list[int] = Field([], max_length=2)


class ResultFile(_Open):
    checkpoint: _Checkpoint = Field(alias="_checkpoint")
    sensors: tuple[Any, ...] = ()

    @property
    def planned(self) -> int:
        return max([len(self.checkpoint.records), *self.checkpoint.progress[1:]])

    @property
    def finished(self) -> bool:
        ended = [record for record in self.checkpoint.records if record.status != Status.STARTED]
        return 0 < min([len(ended), *self.checkpoint.progress[:1]]) == self.planned


def read_results(path: Path) -> ResultFile:
    try:
        data = json.loads(read_text(path, LIMIT_MB), object_pairs_hook=_each_key_once)
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} is not a Leaderboard result file: {error}.") from None
    return ResultFile.checked(data, f"{path} is not a Leaderboard result file")


def _each_key_once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping: dict[str, Any] = {}
    for key, value in pairs:
        if key in mapping:
            raise ValueError(f"the key {key!r} is given twice")
        mapping[key] = value
    return mapping


def off_lane_km(infractions: dict[str, list[str]]) -> float:
    return sum(stated_number(m, "meters") for m in infractions.get(Kind.OUTSIDE_LANES, ())) / 1000
