import shutil

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recordings.episode import SCHEMA, EpisodeInfo, decode_image, encode_image, open_episode
from recordings.store import list_episodes, write_episode
from recordings.verify import verify
from steerlab_common.errors import UserError
from steerlab_common.release import stamp


def test_pandas_reads_a_dataset_of_full_and_bare_episodes(tmp_path, store):
    store(tmp_path, "a", frames=3)
    write_episode(tmp_path, EpisodeInfo(name="b", maneuver="x"), {"steer": [0.1, np.nan]})
    (tmp_path / "episodes/.draft-1.parquet").write_bytes(b"half written")
    table = pd.read_parquet(tmp_path / "episodes")
    assert list(table.columns) == SCHEMA.names
    assert list(zip(table.episode, table.frame, strict=True))[2:] == [("a", 2), ("b", 0), ("b", 1)]
    assert table.town.isna().tolist() == [False] * 3 + [True] * 2
    assert [episode.info.frames for episode in list_episodes(tmp_path)] == [3, 2]
    assert list_episodes(tmp_path)[1].read(["steer"], [1, 0])["steer"].to_pylist() == [None, 0.1]


def test_a_picture_keeps_its_colour_order():
    red = np.full((16, 24, 3), (220, 30, 10), np.uint8)
    assert np.abs(decode_image(encode_image(red)).astype(int) - red).max() <= 2


def test_an_episode_is_never_overwritten(tmp_path, store):
    first = store(tmp_path, "a", settings={"flags": {"maps": "here"}})
    assert store(tmp_path, "a", settings={"flags": {"maps": "there"}}) == first
    with pytest.raises(UserError, match="other settings"):
        store(tmp_path, "a", weather="WetNoon")
    assert open_episode(first.path) == first


def test_a_copy_counts_once_and_a_clash_is_refused(tmp_path, store):
    for folder, frames in (("one", 5), ("copy", 5), ("other", 6)):
        store(tmp_path / folder, "a", frames)
    assert len(list_episodes(tmp_path / "one", tmp_path / "copy/episodes")) == 1
    with pytest.raises(UserError, match="different episodes with one name"):
        list_episodes(tmp_path / "one", tmp_path / "other")


def test_a_newer_format_is_refused_by_name(tmp_path, store):
    with pytest.raises(UserError, match=r"later\.parquet has format version 3.*Upgrade"):
        store(tmp_path, "later", format_version=3)


@pytest.fixture(scope="module")
def intact(tmp_path_factory, store):
    return store(tmp_path_factory.mktemp("data"), "victim", frames=1)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.data())
def test_any_changed_bit_or_cut_is_found_and_named(intact, data):
    content = bytearray(intact.content())
    at = data.draw(st.integers(0, len(content) - 1))
    if (bit := data.draw(st.integers(0, 8))) == 8:
        del content[at:]
    else:
        content[at] ^= 1 << bit
    damaged = intact.path.with_name("damaged.parquet")
    damaged.write_bytes(content)
    with pytest.raises(UserError, match=r"damaged\.parquet"):
        open_episode(damaged).read(["steer"])


def test_listing_finds_a_changed_description(tmp_path, store):
    path = store(tmp_path, "a").path
    path.write_bytes(path.read_bytes().replace(b'"town":"Town01"', b'"town":"Town02"'))
    with pytest.raises(UserError, match=r"a\.parquet is damaged"):
        list_episodes(tmp_path)


def test_verify_names_every_faulty_file_and_no_other(tmp_path, store):
    paths = {name: store(tmp_path, name).path for name in ("good", "cut", "edited")}
    assert verify(tmp_path) == 3
    paths["cut"].write_bytes(paths["cut"].read_bytes()[:-100])
    table = pq.read_table(paths["edited"])
    table = table.set_column(6, "steer", pa.array([0.0] * 20))
    metadata = pq.read_metadata(paths["edited"]).metadata
    pq.write_table(table.replace_schema_metadata(metadata), paths["edited"])
    shutil.copy(paths["good"], paths["good"].with_name("twin.parquet"))
    with pytest.raises(UserError, match="3 of 4 files") as error:
        verify(tmp_path)
    named = [name for name in (*paths, "twin") if f"{name}.parquet" in str(error.value)]
    assert named == ["cut", "edited", "twin"]


def test_an_episode_names_its_release_and_its_commit_makes_it_no_other(tmp_path, store):
    first = store(tmp_path / "one", "a").info
    assert {"release": first.release, "commit": first.commit} == stamp()
    store(tmp_path / "two", "a", release=first.release, commit="another")
    assert len(list_episodes(tmp_path / "one", tmp_path / "two")) == 1
