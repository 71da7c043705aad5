"""Compositions: the share of the training frames that each maneuver gets."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path

from steerlab_common.errors import UserError, match_name
from steerlab_common.identity import identity
from steerlab_common.records import find_yaml, load_yaml, yaml_names

COMPOSITIONS = Path(__file__).parent / "data" / "compositions"
WEIGHT_LIMIT = 1e9


@dataclass(frozen=True)
class Composition:
    name: str
    weights: Mapping[str, float]  # by maneuver, each above 0; they need not add up to 100
    path: Path | None = None  # the user's file, if it came from one

    @property
    def shares(self) -> dict[str, Fraction]:
        """Exact, so that 1,547 frames at 10% allow 15,470 and not 15,469."""
        weights = {name: Fraction(str(weight)) for name, weight in self.weights.items()}
        total = sum(weights.values())
        return {name: weight / total for name, weight in weights.items()}

    @property
    def identity(self) -> str:
        """The same shares are the same mix, under any name."""
        return identity(self.shares)

    @property
    def as_flag(self) -> str:
        """What a user gives --composition for this mix."""
        is_shipped = self.name in yaml_names(COMPOSITIONS) and load_composition(self.name) == self
        return str(self.path or (self.name if is_shipped else spelt_out(self.weights)))

    def with_share(self, maneuver: str, percent: float, name: str) -> "Composition":
        """This mix with room made for one more maneuver."""
        weights = {other: float(share) * (100 - percent) for other, share in self.shares.items()}
        return Composition(name, weights | {maneuver: percent})

    def counts(self, size: int) -> dict[str, int]:
        """Frames of each maneuver: they add up to `size`, each within a frame of its share."""
        quotas = {name: share * size for name, share in self.shares.items()}
        counts = {name: math.floor(quota) for name, quota in quotas.items()}
        by_remainder = sorted(quotas, key=lambda name: (counts[name] - quotas[name], name))
        for name in by_remainder[: size - sum(counts.values())]:
            counts[name] += 1
        return counts

    def largest_size(self, available: Mapping[str, int]) -> int:
        """The largest size that these frames of each maneuver can fill."""
        return min(available.get(name, 0) // share for name, share in self.shares.items())

    def spelt_as(self, maneuvers: Iterable[str]) -> "Composition":
        """This mix in the spelling of `maneuvers`. A name that is not among them is refused."""
        known = list(maneuvers)
        what = f"maneuver in composition {self.name}:"
        weights = {match_name(name, known, what): weight for name, weight in self.weights.items()}
        return replace(self, weights=weights)


def load_composition(given: Composition | str | int | Path | Mapping[str, float]) -> Composition:
    """A shipped composition's number, a YAML file, or weights such as forward=60,turn_left=40."""
    if isinstance(given, Composition):
        return given
    text = str(given).strip()
    if isinstance(given, Mapping) or ("=" in text and not Path(text).suffix[1:].isalpha()):
        inline = read_weights(given if isinstance(given, Mapping) else text, "The composition")
        return Composition(spelt_out(inline), inline)
    path = find_yaml(text, COMPOSITIONS, "composition")
    weights = load_yaml(path)
    if not isinstance(weights, dict):
        raise UserError(f"{path}: expected a weight for each maneuver, such as 'forward: 60'.")
    own = None if path.parent == COMPOSITIONS else path
    return Composition(path.stem, read_weights(weights, str(path)), own)


def shipped_compositions() -> list[Composition]:
    return [load_composition(name) for name in yaml_names(COMPOSITIONS)]


def spelt_out(weights: Mapping[str, float]) -> str:
    return ",".join(f"{name}={weight:.12g}" for name, weight in weights.items())


def read_weights(
    given: str | Mapping[str, float], source: str, of: str = "maneuver"
) -> dict[str, float]:
    """Those above 0, by their names in lower case, from a mapping or from `a=60,b=40`."""
    pairs: Iterable[tuple[object, object]] = (
        given.items()
        if isinstance(given, Mapping)
        else (part.rpartition("=")[::2] for part in given.split(",") if part.strip())
    )
    weights: dict[str, float] = {}
    for key, value in pairs:
        name = str(key).strip().casefold()
        if not name:
            raise UserError(f"{source}: expected {of}=weight, got {value!r}.")
        if name in weights:
            raise UserError(f"{source}: {name!r} is given twice.")
        weights[name] = _weight(value, f"{source}: {name}")
    if not any(weights.values()):
        raise UserError(f"{source}: give at least one {of} a weight above 0.")
    return {name: weight for name, weight in weights.items() if weight > 0}


def _weight(value: object, where: str) -> float:
    try:
        weight = float(str(value).strip().removesuffix("%"))
    except ValueError:
        weight = math.nan
    if not 0 <= weight <= WEIGHT_LIMIT:
        raise UserError(
            f"{where}: expected a weight from 0 to {WEIGHT_LIMIT:,.0f}, got {value!r:.60}."
        )
    return weight
