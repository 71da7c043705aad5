"""The little that all packages share. Each of them imports this before anything else."""

from steerlab_common import environment

environment.prepare()
