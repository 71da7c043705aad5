"""The rows that docs/results.md rests on are whole, and belong to their study files."""

from pathlib import Path

import pytest

from study.analysis.rows import Rows
from study.report.summary import scores_of
from study.settings import find_study
from study.spec.file import Study

RESULTS = Path(__file__).parents[2] / "docs" / "results"


@pytest.mark.parametrize("name", sorted(folder.name for folder in RESULTS.iterdir()))
def test_every_cell_has_all_its_drives(name):
    own = RESULTS / name / "study.yaml"
    study = Study.from_yaml(own if own.exists() else find_study(name))
    scores = scores_of(study, Rows.read(RESULTS / name))
    assert len(scores.counted) == len(study.cells) * study.runs_per_cell
    assert len(scores.drives) == scores.counted["drives"].sum()
