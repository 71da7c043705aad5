import pandas as pd
import pytest

from steerlab_common.errors import UserError
from steerlab_common.files import atomic, claim, write_text
from steerlab_common.tables import from_text, write_csv


def test_a_failed_write_keeps_the_old_file_and_leaves_nothing(tmp_path):
    write_text(tmp_path / "a.txt", "old")
    with pytest.raises(OSError, match="full"), atomic(tmp_path / "a.txt") as draft:
        draft.write_text("half")
        raise OSError("the disk is full")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a.txt", "old")]


def test_a_claim_refuses_a_second_writer_and_clears_dead_drafts(tmp_path):
    (tmp_path / ".draft-1.txt").touch()
    with claim(tmp_path):
        assert not (tmp_path / ".draft-1.txt").exists()
        with pytest.raises(UserError, match="Another steerlab command"), claim(tmp_path):
            pass


def test_text_is_never_a_formula_and_reads_back(tmp_path):
    names = ["=1+1", "'=1", "-a", "plain", "'quoted"]
    write_csv(pd.DataFrame({"name": names, "steer": -0.5}), tmp_path / "a.csv")
    table = pd.read_csv(tmp_path / "a.csv")
    assert not table.name.str.match("[=+@-]").any()
    assert list(table.name.map(from_text)) == names
    assert (table.steer == -0.5).all()
