import os

import pytest

from steerlab_common.cache import Cache, cache_dir

VALUE = b"road" * 1000


@pytest.fixture
def builds(tmp_path, monkeypatch):
    """Asks the cache for a value, and says whether it had to be built."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))

    def ask(key="town", code="steerlab_common/errors.py"):
        built = []
        assert Cache(code)(lambda: built.append(1) or VALUE, key) == VALUE
        return len(built)

    return ask


def test_a_value_is_built_once_for_its_inputs_and_its_code(builds):
    assert [builds(), builds(), builds("other"), builds(code="scenarios/towns.py")] == [1, 0, 1, 1]


@pytest.mark.parametrize(
    "damage",
    [
        lambda _: b"",
        lambda old: old[:99],
        lambda _: b"\xff" * 99,
        lambda old: old.replace(b"road", b"toad", 1),
    ],
    ids=["empty", "cut", "noise", "one letter"],
)
@pytest.mark.filterwarnings("error")
def test_a_damaged_cache_is_mended_quietly(builds, tmp_path, damage):
    builds()
    for file in filter(os.path.isfile, tmp_path.rglob("*")):
        file.write_bytes(damage(file.read_bytes()))
    assert builds() == 1
    builds()
    assert builds() == 0


def test_a_cache_that_cannot_be_written_stops_nothing(builds, tmp_path):
    (tmp_path / "cache").write_text("a file, which stops root too")
    assert builds() == 1
    (cache_dir("servers") / "lock").touch()
