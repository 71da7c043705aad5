"""A study's step as a job: the same function runs here, in a local worker and on a cluster."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from dataclasses import dataclass, replace
from pathlib import Path
from traceback import format_exc

from simulator.choice import Simulator
from steerlab_common.cli import log
from steerlab_common.errors import UserError
from steerlab_common.files import open_log
from study.steps import Step, Train


@dataclass(frozen=True)
class Workbench:
    """What a step runs with."""

    simulator: Simulator
    logs: Path
    workers: int | None = 1  # more only for a step that runs alone, so that pools never nest
    in_worker: bool = True
    own_server: bool = False  # whether a worker drives on the server in its own $CARLA_SERVER

    def perform(self, step: Step) -> str | None:
        """Run a step, and return the cause if it fails."""
        path = self.logs / f"{step.folder.name}.log"
        try:
            with _logging_to(path, self.in_worker):
                step.run(self._simulator_for(step), self.workers)
        except (UserError, OSError) as error:
            return str(error)
        except Exception as error:  # one cell's bug must not cost the others their night
            with open_log(path) as file:
                file.write(format_exc())
            return f"{type(error).__name__}: {error} (see {path})"
        return None

    def _simulator_for(self, step: Step) -> Simulator:
        if not self.own_server or isinstance(step, Train):
            return self.simulator
        if not (server := os.environ.get("CARLA_SERVER")):
            raise UserError("A worker that offers CARLA needs $CARLA_SERVER set to its server.")
        return replace(self.simulator, carla=(server,))


@contextmanager
def _logging_to(path: Path, in_worker: bool) -> Iterator[None]:
    """Workers share one terminal, where their progress bars would overwrite each other."""
    with open_log(path) as file:
        handler = logging.StreamHandler(file)
        log.addHandler(handler)
        try:
            if in_worker:
                log.setLevel(logging.INFO)
                log.propagate = False
                with redirect_stderr(file):
                    yield
            else:
                yield
        finally:
            log.removeHandler(handler)
