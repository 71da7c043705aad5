import inspect
from pathlib import Path

import pytest

from steerlab_common import flags, release
from steerlab_common.errors import UserError
from steerlab_common.identity import identity
from steerlab_common.settings import Many, Name, Settings, command_line, setting, takes


class Before(Settings):
    """Does a thing."""

    COMMAND = "thing"

    town: Many[Name] = setting(..., "where", also=("towns",))
    route_count: int = setting(10, "how many", ge=1)
    show: bool = setting(False, "watch", identity=False)


class After(Before):
    speed: float = setting(10, "how fast")


@takes(After, "town")
def thing(settings):
    """Does a thing."""
    return settings


def test_one_field_gives_the_flag_the_keyword_and_the_help(capsys):
    by_flags = flags.parse(After, ["--town", "A", "--speed", "20", "--show"])
    assert by_flags == thing("A", speed=20, show=True) == thing(towns=[Path("A")], speed=20, show=1)
    assert by_flags.given == {"town", "speed", "show"}
    assert inspect.signature(thing).parameters["speed"].default == 10
    assert "speed: how fast (default: 10)" in thing.__doc__
    with pytest.raises(SystemExit):
        flags.parse(After, ["--help"])
    assert "how fast (default: 10)" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--town A --town B", "--town is given twice"),
        ("--town A --route-count=1 --route_count 2", "--route-count is given twice"),
        ("--town", "--town needs a value"),
        ("--town A --route-count 0", "--route-count: Input should be greater"),
    ],
)
def test_bad_flags_are_refused(words, message):
    with pytest.raises(UserError, match=message):
        flags.parse(After, words.split())


def test_bad_keywords_are_refused():
    with pytest.raises(UserError, match="Did you mean 'speed'"):
        thing("A", sped=1)
    with pytest.raises(UserError, match="towns and town are one setting"):
        thing(town="A", towns="B")


def test_identity_is_of_changed_settings_contents_and_the_release(tmp_path, monkeypatch):
    plain = identity(Before(town="A"))
    assert identity(After(town="A", route_count=10, show=True)) == plain
    assert identity(After(town="A", speed=20)) != plain
    for name, content in (("a", "1"), ("b", "1"), ("c", "2")):
        (tmp_path / name).write_text(content)
    assert identity(tmp_path / "a") == identity(tmp_path / "b") != identity(tmp_path / "c")
    monkeypatch.setattr(release, "RELEASE", "9")
    assert identity(Before(town="A")) != plain


def test_a_command_line_keeps_users_text_as_text():
    line = command_line("fit", data=["my data", "$x"], size=None, allow_mixed=True, seed=0)
    assert line == "steerlab fit --data 'my data' '$x' --allow-mixed --seed 0"
