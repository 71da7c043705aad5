"""What tests of several packages share."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest


def missing(reason):
    """Skip a test for want of something, except in CI, which must have everything."""
    (pytest.fail if os.environ.get("STEERLAB_NO_SKIPS") else pytest.skip)(reason)


def command(module, *flags):
    return [sys.executable, "-m", module, *map(str, flags)]


def environment(**extra):
    """$CARLA_SERVER points only the contract suite at a server."""
    return {key: value for key, value in os.environ.items() if key != "CARLA_SERVER"} | extra


def run(module, *flags, cwd, **variables):
    """Run one of the project's commands as a user would."""
    return subprocess.run(
        command(module, *flags),
        cwd=cwd,
        env=environment(**variables),
        capture_output=True,
        text=True,
        timeout=600,
    )


@contextmanager
def open_page(path):
    """A page in headless Chromium, which must make no request and log no error."""
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        missing("Chromium is not on PATH")
    faults = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": 1200, "height": 900})
        page.on("request", lambda r: r.url.startswith(("file:", "data:")) or faults.append(r.url))
        page.on("console", lambda line: line.type == "error" and faults.append(line.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.goto(path.resolve().as_uri())
        yield page
        browser.close()
    assert faults == []
