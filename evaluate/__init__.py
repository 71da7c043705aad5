"""Drives routes, judges traces, scores and reports."""

import steerlab_common  # noqa: F401
