"""What must be set in a process's environment before our dependencies load."""

import atexit
import os
import pwd
import shutil
import sys
import tempfile


def prepare() -> None:
    """Runs when any part of steerlab is imported, and child processes inherit the result."""
    # Official builds of ONNX Runtime otherwise report to Microsoft, under a stored device id.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    if loaded_already := sys.modules.get("onnxruntime"):
        loaded_already.disable_telemetry_events()
    # Without HOME, as in some containers and batch jobs, `import carla` is a segfault.
    if not os.environ.get("HOME"):
        try:
            os.environ["HOME"] = pwd.getpwuid(os.getuid()).pw_dir
        except KeyError:
            os.environ["HOME"] = scratch_folder()


def scratch_folder() -> str:
    """A private folder that lasts as long as this process."""
    folder = tempfile.mkdtemp(prefix="steerlab-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder
