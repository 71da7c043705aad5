"""Sweeps: plan, run, compare."""

import steerlab_common  # noqa: F401
