"""Plays maneuvers and records them."""

import steerlab_common  # noqa: F401
