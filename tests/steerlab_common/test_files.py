from functools import partial

import pandas as pd
import pytest

from steerlab_common.errors import UserError
from steerlab_common.executor import Pool
from steerlab_common.files import atomic, claim, hand_over, open_log, remove, write_text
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


@pytest.fixture
def received(tmp_path):
    """A folder whose lock, log, draft and subfolder lead into `private`, which must stay."""
    folder, private = tmp_path / "received", tmp_path / "private"
    for name in ("thesis.txt", ".draft-mine"):
        write_text(private / name, "mine")
    folder.mkdir()
    for name in (".lock", "step.log", "runs.csv"):
        (folder / name).symlink_to(private / "thesis.txt")
    for name in ("traces", ".draft-1"):
        (folder / name).symlink_to(private)
    yield folder
    assert {file.name: file.read_text() for file in private.iterdir()} == {
        "thesis.txt": "mine",
        ".draft-mine": "mine",
    }


def test_links_to_files_are_replaced_and_not_followed(received):
    with claim(received):
        write_text(received / "runs.csv", "new")
        with open_log(received / "step.log") as log:
            log.write("new")
    assert [(received / name).read_text() for name in ("runs.csv", "step.log")] == ["new"] * 2


@pytest.mark.parametrize(
    "change",
    [
        remove,
        hand_over,
        open_log,
        partial(write_text, text=""),
        lambda path: claim(path).__enter__(),
    ],
)
@pytest.mark.parametrize("name", ["thesis.txt", "new/deeper"])
def test_nothing_is_changed_through_a_link_to_a_folder_outside(received, change, name):
    with claim(received), pytest.raises(UserError, match=r"traces is a link to .*private"):
        change(received / "traces" / name)


def test_a_folder_for_a_users_code_loses_its_links_to_outside(received):
    hand_over(received)
    (received / "runs.csv").write_text("new")
    assert [path.name for path in received.iterdir()] == ["runs.csv"]


def test_workers_are_held_to_the_folder_too(received):
    with Pool(2) as pool, claim(received), pytest.raises(UserError, match="is a link to"):
        list(pool.run(partial(write_text, text=""), [received / "traces/thesis.txt"]))


def test_the_users_own_folder_may_be_a_link_and_may_link_within_itself(tmp_path):
    (tmp_path / "disk/real").mkdir(parents=True)
    (tmp_path / "disk/traces").symlink_to("real")
    (tmp_path / "out").symlink_to("disk")
    with claim(tmp_path / "out"):
        write_text(tmp_path / "out/traces/a.txt", "new")
    assert (tmp_path / "disk/real/a.txt").read_text() == "new"


@pytest.mark.parametrize("out", ["notes.txt", "notes.txt/below"])
def test_a_file_is_no_folder_to_write_in(tmp_path, out):
    write_text(tmp_path / "notes.txt", "mine")
    with pytest.raises(UserError, match=r"notes\.txt is a file.*--out"), claim(tmp_path / out):
        pass
