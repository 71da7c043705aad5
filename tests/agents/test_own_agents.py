"""A user's agent cannot take a command down, and is never taken for an earlier one."""

import textwrap
from pathlib import Path

import numpy as np
import psutil
import pytest

import steerlab
from agents import process
from agents.choice import agents_released, choose_agent
from agents.drivers import AgentFailure, reset, steering
from scenarios.commands import Command
from steerlab_common.errors import UserError

IMAGE = np.zeros((120, 160, 3), np.uint8)


@pytest.fixture
def choose(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(source, module="mine"):
        (tmp_path / f"{module}.py").write_text(textwrap.dedent(source))
        return choose_agent(None, f"{module}:Agent")

    with agents_released():
        yield write


def children():
    return [c for c in psutil.Process().children() if "common.child" in str(c.cmdline())]


def steer(spec, command=Command.FOLLOW):
    reset(spec.agent)
    return steering(spec.agent, IMAGE, command)


def test_a_hang_a_segfault_or_an_exit_fails_one_drive_and_the_next_goes_on(choose):
    spec = choose("""
        import ctypes, os, sys, time
        class Agent:
            timeout_s = 2
            def steer(self, image, command):
                if command == "left": time.sleep(100)
                if command == "right": ctypes.string_at(0)
                if command == "straight": sys.exit(3)
                if command == "lane_left": os._exit(4)
                return 0.25
    """)
    for command, cause in (
        (Command.LEFT, "it hung for 2 s in steer"),
        (Command.RIGHT, r"signal 11 \(Segmentation fault\) in steer"),
        (Command.STRAIGHT, r"sys.exit\(3\)"),
        (Command.LANE_LEFT, "exited with status 4 in steer"),
    ):
        with pytest.raises(AgentFailure, match=cause):
            steer(spec, command)
        assert steer(spec) == 0.25
    assert len(children()) == 1


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import sys; sys.exit(0)", r"sys.exit\(0\)"),
        (
            "import argparse; p = argparse.ArgumentParser(); p.add_argument('x'); p.parse_args()",
            "parse_args",
        ),
        ("import ctypes; ctypes.string_at(0)", "Segmentation fault.* while its module"),
        ("import nowhere", "ModuleNotFoundError"),
        ("class Agent: pass", "needs a method steer"),
        ("class Agent:\n def __init__(self): raise OSError('no weights')", "OSError: no weights"),
        ("class Agent:\n steer = max\n files = ['gone.pt']", "gone.pt: there is no such file"),
    ],
)
def test_an_agent_that_cannot_be_made_is_refused_with_the_cause(choose, source, cause):
    with pytest.raises(UserError, match=cause):
        choose(source)


def test_a_segfault_is_not_hidden_by_the_agents_own_workers(choose):
    spec = choose("""
        import ctypes, os, time
        class Agent:
            timeout_s = 20
            def steer(self, image, command):
                if os.fork() == 0:
                    while os.path.exists("mine.py"): time.sleep(0.1)
                    os._exit(0)
                ctypes.string_at(0)
    """)
    try:
        with pytest.raises(AgentFailure, match="Segmentation fault"):
            steer(spec)
    finally:
        Path("mine.py").unlink()


def test_a_hang_at_import_is_refused(choose, monkeypatch):
    monkeypatch.setattr(process, "TIMEOUT_S", 1)
    with pytest.raises(UserError, match="hung for 1 s while its module was imported"):
        choose("import time; time.sleep(100)")


@pytest.mark.parametrize(("name", "cause"), [("exprt", "'expert'"), ("nowhere:A", "no module")])
def test_an_unknown_agent_is_refused(name, cause):
    with pytest.raises(UserError, match=cause):
        choose_agent(None, name)


WEIGHED = """
    from helper import GAIN
    class Agent:
        {}
        def __init__(self): self.weight = float(open("weight.txt").read())
        def steer(self, image, command): return GAIN * self.weight
"""


def test_an_agent_is_known_again_only_by_its_declared_files_and_all_its_source(choose, tmp_path):
    (tmp_path / "weight.txt").write_text("0.1")
    (tmp_path / "helper.py").write_text("GAIN = 1")
    silent, declaring = WEIGHED.format(""), WEIGHED.format("files = ['weight.txt']")
    assert choose(silent).identity != choose(silent).identity
    first = choose(declaring).identity
    assert choose(declaring).identity == first
    (tmp_path / "weight.txt").write_text("0.2")
    second = choose(declaring)
    assert (steer(second), second.identity == first) == (0.2, False)
    (tmp_path / "helper.py").write_text("GAIN = 2")
    third = choose(declaring)
    assert (steer(third), third.identity == second.identity) == (0.4, False)


def test_an_object_drives_in_this_process_and_is_never_resumed():
    class Counting:
        calls, files = 0, ()

        def steer(self, image, command):
            self.calls += 1
            return [[0.5]]

    agent = Counting()
    spec = choose_agent(None, agent)
    assert (steer(spec), agent.calls, spec.workers(None)) == (0.5, 1, 1)
    assert not spec.resumable
    assert steer(choose_agent(None, Counting)) == 0.5


def test_a_one_element_tensor_is_a_number(keras):
    from training.learning.backend import tf

    class Agent:
        def steer(self, image, command):
            return tf.constant([[0.5]] if command == "follow" else [0.5, 0.1])

    assert steering(Agent(), IMAGE, Command.FOLLOW) == 0.5
    with pytest.raises(AgentFailure, match="must be a number"):
        steering(Agent(), IMAGE, Command.LEFT)


def test_an_agents_process_ends_with_its_evaluation(choose):
    choose("class Agent:\n def steer(self, image, command): return 0")
    steerlab.evaluate("Town02", agent="mine:Agent", drills=1, workers=1)
    assert not children()
