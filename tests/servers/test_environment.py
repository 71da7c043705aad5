import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import steerlab  # noqa: F401


def test_gymnasiums_checker_passes_through_the_real_client(server):
    settings = {"carla": server.address, "camera": "48x32", "route_length": 50}
    with gymnasium.make("steerlab/Drive-v0", **settings) as env:
        check_env(env.unwrapped)
        env.reset(seed=0)
        with gymnasium.make("steerlab/Drive-v0", **settings) as other:
            other.reset(seed=0)
            with pytest.raises(gymnasium.error.ResetNeeded, match="a server of its own"):
                env.step(np.zeros(1, np.float32))
