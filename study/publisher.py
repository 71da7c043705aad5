"""Keeps a study's tables and report up with its work, so that half a run is already useful."""

import time
from collections.abc import Callable
from pathlib import Path

from steerlab_common.files import read_text, write_text
from steerlab_common.records import YAML_LIMIT_MB
from study.ledger import Ledger
from study.report import write_report
from study.rows import SETTINGS_FILE, Rows, set_aside
from study.settings import Study

# However large the study, writing takes no more than this share of the time.
_WRITING_SHARE = 1 / 30


class Publisher:
    def __init__(self, study: Study, path: Path, ledger: Ledger, folder: Path) -> None:
        self._study, self._name, self._ledger, self._folder = study, path.stem, ledger, folder
        self._due: dict[Callable[[], object], float] = {self.write_tables: 0, self.write_report: 0}
        set_aside(folder, ledger.rows())
        write_text(folder / SETTINGS_FILE, read_text(path, YAML_LIMIT_MB))
        self.update()

    def update(self) -> None:
        for write, due in self._due.items():
            if self._ledger.waiting and (start := time.monotonic()) >= due:
                write()
                self._due[write] = start + (time.monotonic() - start) / _WRITING_SHARE

    def write_tables(self) -> None:
        self._ledger.rows().write(self._folder)

    def write_report(self) -> Path:
        return write_report(self._study, self._name, Rows.read(self._folder), self._folder)
