"""CARLA ships a package that is also named `agents`, and many users have it on PYTHONPATH."""

import sys
from pathlib import Path


def unshadow_agents() -> list[str]:
    """Move each folder that holds another `agents` to the end of the search path, and name it.

    Worker processes inherit the new order.
    """
    ours = Path(__file__).resolve().parents[1]
    others = [
        entry
        for entry in sys.path
        if Path(entry, "agents", "__init__.py").is_file() and Path(entry).resolve() != ours
    ]
    sys.path.sort(key=others.__contains__)
    return others
