"""Commands load no heavy library that they do not need."""

import pytest

from tests.support import run

COMMANDS = [
    "collect",
    "collect.preflight",
    "evaluate",
    "evaluate.rescore",
    "recordings",
    "scenarios.generated",
    "simulator.gallery",
    "simulator.serve",
    "study",
    "training.export",
    "training.fit",
]


def imported_by(module, *flags, cwd):
    done = run(module, *flags, cwd=cwd, PYTHONPROFILEIMPORTTIME="1")
    assert done.returncode == 0, done.stderr[-2000:]
    names = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "steerlab_common.cli" in names
    return names


@pytest.mark.parametrize("module", COMMANDS)
def test_help_waits_for_neither_pandas_nor_tensorflow(module, tmp_path):
    assert not imported_by(module, "--help", cwd=tmp_path) & {"pandas", "tensorflow"}


def test_collect_records_without_tensorflow(tmp_path):
    """tests/evaluate/test_run.py holds evaluate to the same."""
    flags = "--town Town02 --maneuver forward --weather ClearNoon --frames 1 --camera 32x24"
    assert "tensorflow" not in imported_by("collect", *flags.split(), "--workers", 1, cwd=tmp_path)
