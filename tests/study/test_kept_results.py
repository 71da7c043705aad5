"""The rows that docs/results.md rests on are whole, and belong to their study files."""

import shutil
from pathlib import Path

import pytest

from steerlab_common.errors import UserError
from study.analysis.grid import ScoreGrid
from study.analysis.rows import Rows
from study.report import redraw
from study.settings import find_study
from study.spec.file import Study

RESULTS = Path(__file__).parents[2] / "docs" / "results"


@pytest.mark.parametrize("name", sorted(folder.name for folder in RESULTS.iterdir()))
def test_every_cell_has_all_its_drives(name):
    study = Study.from_yaml(next((RESULTS / name).glob("*.yaml"), None) or find_study(name))
    rows = Rows.read(RESULTS / name)
    scores = ScoreGrid(study, rows)
    assert len(scores.counted) == len(study.cells) * study.runs_per_cell
    assert rows.drives["run"].isin(scores.counted["run"]).sum() == scores.counted["drives"].sum()


def test_rows_of_an_earlier_version_of_a_shipped_study_redraw_under_its_name(tmp_path):
    folder = shutil.copytree(RESULTS / "generalisation", tmp_path / "kept")
    page = redraw("generalisation", folder).read_text("utf-8")
    assert "8 routes of 120 m" in page and "Unfinished" not in page
    (folder / "as_run.yaml").unlink()
    with pytest.raises(UserError, match="holds no drill_score"):
        redraw("generalisation", folder)
