"""Shares by town, so that adding towns does not crowd out a kind of road."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from scenarios.compositions import Composition, read_weights
from scenarios.generated.names import expanded
from scenarios.towns import town_key
from steerlab_common.errors import UserError
from steerlab_common.records import YAML_SUFFIXES


@dataclass(frozen=True)
class TownShares:
    """A weight for each group, which is one town or a range of generated ones."""

    weights: Mapping[str, float]

    @classmethod
    def load(cls, given: str | Mapping[str, float]) -> Self:
        return cls(read_weights(given, "--town-shares", "town"))

    def group_of(self, town: str | None) -> str:
        if (group := self._groups.get(town_key(town or ""))) is None:
            raise UserError(
                f"--town-shares gives no share to {town or 'the frames of an unknown town'}. "
                "Give it one above 0, or leave it out with --town."
            )
        return group

    def among(self, towns: Iterable[str | None]) -> Composition:
        """The shares of the groups that these towns are in."""
        groups = dict.fromkeys(map(self.group_of, towns))
        return Composition("towns", {group: self.weights[group] for group in groups})

    def check_used(self, towns: Iterable[str | None]) -> None:
        if unused := self.weights.keys() - self.among(towns).weights.keys():
            raise UserError(
                f"--town-shares names {min(unused)}, which is not among the towns. Add it, or "
                "leave its share out."
            )

    @cached_property
    def _groups(self) -> dict[str, str]:
        groups: dict[str, str] = {}
        for group in self.weights:
            for town in expanded([group]):
                # A map or a plan goes by its file's name.
                is_file = town.endswith((".xodr", *YAML_SUFFIXES))
                key = town_key(Path(town).stem if is_file else town)
                if groups.setdefault(key, group) != group:
                    raise UserError(f"--town-shares gives {town} two shares. Give it one.")
        return groups
