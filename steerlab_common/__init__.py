"""The little that all packages share. Each of them imports this before anything else."""

from steerlab_common import environment, shadowing

environment.prepare()
shadowing.share_agents()
