import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import steerlab

SMALL = {"camera": "48x32", "route_length": 100}


def play(env, policy, seed=0):
    _, info = env.reset(seed=seed)
    total, over = 0, False
    while not over:
        _, reward, terminated, truncated, info = env.step(policy(info))
        total, over = total + reward, terminated or truncated
    return total, terminated, info


@pytest.mark.filterwarnings("error")
def test_it_passes_gymnasiums_checker():
    with gymnasium.make("steerlab/Drive-v0", town="Town02", **SMALL) as env:
        check_env(env.unwrapped)


@pytest.mark.parametrize("junctions", ["planned", "any"])
def test_the_label_finishes_the_route_and_steering_hard_does_not(junctions):
    with gymnasium.make("steerlab/Drive-v0", town="Town02", junctions=junctions, **SMALL) as env:
        total, terminated, info = play(env, lambda info: info["expert_action"])
        assert (terminated, info["completion_pct"], info["collision"]) == (True, 100, False)
        assert 90 < total <= 100
        total, _, info = play(env, lambda _: np.array([0.15], np.float32))
        assert total < 10 and info["completion_pct"] < 50


def test_environments_side_by_side_see_what_each_would_alone():
    envs = gymnasium.make_vec("steerlab/Drive-v0", 2, town="Town02", **SMALL)
    envs.reset(seed=[1, 2])
    together = envs.step(np.full((2, 1), 0.2, np.float32))[0]["image"]
    envs.close()
    with gymnasium.make("steerlab/Drive-v0", town="Town02", **SMALL) as env:
        env.reset(seed=1)
        assert (env.step(np.array([0.2], np.float32))[0]["image"] == together[0]).all()
        with pytest.raises(ValueError, match="one steering value"):
            env.step(np.array([np.nan]))


def test_a_misspelt_setting_is_refused():
    with pytest.raises(steerlab.UserError, match="Did you mean 'weather'"):
        gymnasium.make("steerlab/Drive-v0", wether="WetNoon")
