"""Record driving maneuvers, train a network on a mix of them, and drive it through unseen towns.

Each function takes the flags of its command as keywords: see `help(steerlab.evaluate)`. Importing
steerlab also registers the Gymnasium environment `steerlab/Drive-v0`.
"""

from typing import Any

import gymnasium

from steerlab_common.errors import UserError
from steerlab_common.release import RELEASE as __version__
from steerlab_common.shadowing import import_ours

# A function's module loads when it is first asked for, so that importing steerlab is quick.
_MODULES = {
    "collect": "collect.run",
    "fit": "training.fit",
    "samples": "training.fit",
    "export": "training.export",
    "evaluate": "evaluate.run",
    "rescore": "evaluate.rescoring",
    "study": "study.run:run_study",
    "preflight": "collect.preflight",
    "serve": "simulator.serve.server",
    "Camera": "scenarios.camera",
    "Cluster": "steerlab_common.executor",
}
__all__ = ["UserError", "__version__", *_MODULES]

gymnasium.register("steerlab/Drive-v0", "evaluate.driving.environment:DriveEnv")


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'steerlab' has no attribute {name!r}")
    module, _, attribute = _MODULES[name].partition(":")
    return getattr(import_ours(module), attribute or name)


def __dir__() -> list[str]:
    return __all__
