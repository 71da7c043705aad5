"""Random draws that every machine and version makes alike."""

from collections.abc import Sequence
from random import Random
from typing import TypeVar

Option = TypeVar("Option")


class Dice:
    """Python promises never to change `Random.random`, and makes no such promise for its other
    draws. Nor does NumPy for a `Generator`."""

    def __init__(self, *seed: object) -> None:
        self._next = Random(" ".join(map(str, seed))).random

    def between(self, least: float, most: float, digits: int | None = None) -> float:
        value = least + (most - least) * self._next()
        return value if digits is None else round(value, digits)

    def whole(self, least: int, most: int) -> int:
        return least + int(self._next() * (most - least + 1))

    def chance(self, share: float) -> bool:
        return self._next() < share

    def sign(self) -> int:
        return self.pick((-1, 1))

    def pick(self, options: Sequence[Option]) -> Option:
        return options[self.whole(0, len(options) - 1)]

    def shuffled(self, options: Sequence[Option]) -> list[Option]:
        return sorted(options, key=lambda _: self._next())
