"""Reads anyone's Leaderboard result file. Only here are figures taken out of English.

Keys that the Leaderboard's forks add are kept.
"""

import json
import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, field_validator

from evaluate.scoring.rules import Infraction, Kind, Rules, Status
from evaluate.scoring.score import RouteScore
from steerlab_common.errors import UserError
from steerlab_common.files import read_text
from steerlab_common.records import OpenRecord

LIMIT_MB = 50
_LIMIT_ROUTES = 200_000


class _Scores(OpenRecord):
    score_route: float = Field(ge=0, le=100.01)
    score_penalty: float | None = None
    score_composed: float | None = None


class _Meta(OpenRecord):
    route_length: float | None = Field(None, ge=0, le=1e9)
    duration_game: float | None = Field(None, ge=0, le=1e9)
    duration_system: float | None = Field(None, ge=0, le=1e9)

    @field_validator("duration_game", "duration_system", mode="before")
    @classmethod
    def _not_measured(cls, seconds: Any) -> Any:
        """The Leaderboard stores -1 for a duration that it was not given."""
        return None if seconds == -1 else seconds


class RouteRecord(OpenRecord):
    route_id: str | int
    status: str
    infractions: dict[str, list[str]]
    scores: _Scores
    meta: _Meta = _Meta()
    not_driven: str | None = None  # ours: why the map cannot carry the route

    @field_validator("infractions")
    @classmethod
    def _can_be_scored(cls, infractions: dict[str, list[str]]) -> dict[str, list[str]]:
        _parsed(infractions)
        return infractions

    def scored(self, rules: Rules) -> RouteScore:
        meta, infractions = self.meta, _parsed(self.infractions)
        lengths = meta.route_length, meta.duration_game, meta.duration_system
        status = Status.NOT_DRIVEN if self.not_driven else self.status
        return RouteScore(rules, status, self.scores.score_route, infractions, *lengths)


class _Checkpoint(OpenRecord):
    records: list[RouteRecord]
    progress: list[Annotated[int, Field(le=_LIMIT_ROUTES)]] = Field([], max_length=2)


class ResultFile(OpenRecord):
    checkpoint: _Checkpoint = Field(alias="_checkpoint")
    sensors: tuple[Any, ...] = ()

    @property
    def planned(self) -> int:
        return max([len(self.checkpoint.records), *self.checkpoint.progress[1:]])

    @property
    def finished(self) -> bool:
        records = self.checkpoint.records
        ended = sum(record.status != Status.STARTED for record in records)
        undrivable = sum(bool(record.not_driven) for record in records)
        counted = [done + undrivable for done in self.checkpoint.progress[:1]]
        return 0 < min([ended, *counted]) == self.planned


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


def _parsed(messages: dict[str, list[str]]) -> tuple[Infraction, ...]:
    return tuple(_infraction(kind, text) for kind, texts in messages.items() for text in texts)


def _infraction(kind: str, message: str) -> Infraction:
    if kind not in (Kind.OUTSIDE_LANES, Kind.MIN_SPEED):
        return Infraction(kind)
    share = min(_stated(message, "%") / 100, 1.0)
    metres = _stated(message, "meters") if kind == Kind.OUTSIDE_LANES else 0.0
    return Infraction(kind, share=share, metres=metres)


def _stated(message: str, unit: str) -> float:
    found = re.search(rf"(?<![\d.-])(\d+\.?\d*(?:e[-+]?\d{{1,2}})?) ?{unit}", message)
    if found is None:
        raise ValueError(f"expected a figure in {unit} in the message {message!r:.120}")
    return float(found[1])
