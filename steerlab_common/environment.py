"""What must be set in a process's environment before our dependencies load."""

import os


def prepare() -> None:
    """Runs when any part of steerlab is imported, and child processes inherit the result."""
    # Official builds of ONNX Runtime otherwise report to Microsoft, under a stored device id.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
