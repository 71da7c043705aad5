from recordings.store import list_episodes
from tests.support import run


def test_a_frozen_camera_costs_its_episode_and_says_so(server, tmp_path):
    server.set_faults(frozen_from=55)
    flags = ("--town", "Town01", "--weather", "ClearNoon", "--camera", "32x24", "--frames", 60)
    done = run("collect", *flags, "--maneuver", "forward", "--carla", server.address, cwd=tmp_path)
    assert done.returncode == 1
    assert "The camera froze" in done.stderr
    assert list_episodes(tmp_path / "data") == []
