"""Servers that start late, hang or die, alone and in company."""

import os
import shlex
import signal
import socket
from contextlib import ExitStack, suppress

import pytest

from simulator.choice import Simulator
from simulator.session import Session
from simulator.world import SimulatorError
from tests.servers.support import Impatient, Served, assert_same, expert_drive, run_once
from tests.support import command, run


@pytest.fixture
def free_port():
    """The first of two, below the range from which the system hands ports to others."""
    for port in range(20_000 + os.getpid() % 1000 * 10, 32_000, 2):
        with ExitStack() as sockets, suppress(OSError):
            for number in (port, port + 1):
                sockets.enter_context(socket.create_server(("127.0.0.1", number)))
            return port
    raise AssertionError("no free ports")


def test_a_server_is_waited_for_and_restarted_when_it_hangs_and_dies(
    free_port, in_process_drive, tmp_path, caplog
):
    """One story, because each of its three servers takes seconds to start."""
    late, pid = Served(port=free_port), tmp_path / "pid"
    pid.write_text(str(late.process.pid))
    serve = shlex.join(command("simulator.serve", "--port"))
    saved = shlex.quote(str(pid))
    restart = f'kill -9 $(cat {saved}); {serve} "$CARLA_PORT" & echo $! > {saved}'

    def killed_once(world, town):
        if session.retries == 1 and not killings:
            expert_drive(world, town, ticks=2)
            killings.append(os.kill(int(pid.read_text()), signal.SIGKILL))
        return expert_drive(world, town)

    killings = []
    try:
        simulator = Impatient(carla=(f"127.0.0.1:{free_port}",), restart=restart)
        with Session(simulator) as session, late:
            assert "Waiting up to 120 s" in caplog.text
            late.set_faults(hang_at=20)
            drives = [drive for _, drive in session.run(killed_once, session.towns(["Town01"]) * 2)]
    finally:
        os.kill(int(pid.read_text()), signal.SIGKILL)
    for drive in drives:
        assert_same(drive, in_process_drive)
    assert len(drives) == session.retries == 2
    assert caplog.text.count("Restarting") >= 2


def test_a_server_that_never_comes_gets_one_message(free_port, tmp_path):
    flags = ("--town", "Town01", "--carla", f"127.0.0.1:{free_port}", "--carla-timeout", 1)
    done = run("collect", *flags, cwd=tmp_path)
    assert done.returncode == 1
    assert done.stderr.startswith("error: No CARLA server after 1 s of waiting")
    assert list(tmp_path.iterdir()) == []


def test_a_restart_command_that_fails_is_reported(free_port):
    with pytest.raises(SimulatorError, match="--carla-restart ended with status 7"):
        run_once(Impatient(carla=(f"127.0.0.1:{free_port}",), restart="exit 7", timeout_s=0.1))


class Hasty(Simulator):
    """Here a tick that is slow twice over would lose the wrong server, so it gets longer."""

    patience_s = 4


def test_servers_share_the_jobs_and_one_finishes_those_of_a_lost_one(server, in_process_drive):
    with Served() as other:
        with Session(Hasty(carla=(server.address, other.address), restart="false")) as session:
            towns = session.towns(["Town01"])
            drives = []
            # Until both workers have started, one of them may take every job.
            while not (server.count("cars") and other.count("cars")):
                drives += [drive for _, drive in session.run(expert_drive, towns * 4)]
            other.set_faults(die_at=20)
            last = [drive for _, drive in session.run(expert_drive, towns * 4)]
        assert other.process.poll() == -signal.SIGKILL
    assert len(last) == 4
    for drive in drives + last:
        assert_same(drive, in_process_drive)
    assert server.spawned() == []
