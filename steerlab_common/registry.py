"""Named parts, such as maneuvers. Users' own go in by the same door as those that ship."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Self, TypeVar

from steerlab_common.errors import UserError, match_name
from steerlab_common.records import is_yaml

Part = TypeVar("Part")


class Registry(Mapping[str, Part]):
    """It never changes, so one command's parts cannot leak into another's."""

    def __init__(self, what: str, parts: Mapping[str, Part] | None = None) -> None:
        self._what = what
        self._parts = dict(parts or {})

    def plus(self, parts: Mapping[str, Part], source: object = "steerlab") -> Self:
        """A registry with these too. A name that already means something else is refused."""
        merged = dict(self._parts)
        for name, part in parts.items():
            taken = next((known for known in merged if known.casefold() == name.casefold()), name)
            if merged.setdefault(taken, part) != part:
                raise UserError(
                    f"{source}: there is already a {self._what} named {taken}. Rename this one."
                )
        return type(self)(self._what, merged)

    def choose(
        self, given: Iterable[str], read: Callable[[Path], Mapping[str, Part]], usual: Iterable[str]
    ) -> tuple[Self, list[str]]:
        """This with the parts of the files among `given`, and the names that `given` stands for.

        A file stands for all of its parts, and `all` for the `usual` ones.
        """
        known, names = self, list[str]()
        for name in given:
            if is_yaml(name):
                own = read(Path(name))
                known, names = known.plus(own, name), [*names, *own]
            else:
                names += usual if name.casefold() == "all" else [name]
        return known, list(dict.fromkeys(map(known.spelling, names)))

    def spelling(self, name: str) -> str:
        """The known spelling, whatever the letter case. An unknown name is refused."""
        return match_name(name, self, self._what)

    def find(self, name: str) -> Part:
        return self[self.spelling(name)]

    def __getitem__(self, name: str) -> Part:
        return self._parts[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._parts)

    def __len__(self) -> int:
        return len(self._parts)
