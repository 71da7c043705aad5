"""Living beside others' modules of our packages' names, such as CARLA's own `agents`."""

import sys
from collections.abc import Iterator
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

from steerlab_common.errors import UserError

PACKAGES = (
    *("steerlab", "study", "evaluate", "training", "collect", "recordings", "agents"),
    *("simulator", "scenarios", "steerlab_common"),
)
"""The top-level names that steerlab takes."""

_OURS = Path(__file__).resolve().parents[1] / "agents"


class _EveryAgentsFolder:
    """Ours, then each other one on the path as it is now, since scripts add CARLA's late."""

    def __iter__(self) -> Iterator[str]:
        others = (Path(entry, "agents").resolve() for entry in sys.path)
        return iter(dict.fromkeys(str(folder) for folder in (_OURS, *others) if folder.is_dir()))


def share_agents() -> None:
    """Let `agents.navigation` and `agents.model` both import, whichever package came first."""
    path = sys.path.copy()
    # A user's agents.py is no package, so ours is the one that is loaded, unless theirs has been.
    sys.path.insert(0, str(_OURS.parent))
    try:
        import_module("agents").__path__ = _EveryAgentsFolder()  # type: ignore[assignment]
    finally:
        sys.path[:] = path


def import_ours(module: str) -> ModuleType:
    """One of steerlab's modules. A user's file that would be imported for a package is named."""
    for package in set(PACKAGES) - {"agents"}:
        origin = getattr(find_spec(package), "origin", None)
        if origin and not Path(origin).resolve().is_relative_to(_OURS.parent / package):
            raise UserError(
                f"{origin} hides steerlab's own package {package} from Python. Rename it, or use "
                "the `steerlab` command, which does not look in the current folder."
            )
    return import_module(module)
