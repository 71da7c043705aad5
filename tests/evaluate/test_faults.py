"""Kills and a full disk lose at most the drive in hand, and change no score."""

import errno
import itertools
import json
import os
import random
import subprocess
import time

import psutil
import pytest

from evaluate.folder import load_evaluation
from evaluate.rescoring import rescore
from tests.support import command, environment


def traces(folder):
    return {path: path.stat().st_mtime_ns for path in folder.glob("traces/[!.]*")}


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def kill_after_another_drive(flags, out, delay_s):
    before = len(traces(out))
    with subprocess.Popen(
        command("evaluate", *flags, "--out", out), env=environment(), stdout=subprocess.DEVNULL
    ) as process:
        while process.poll() is None and len(traces(out)) == before:
            time.sleep(0.005)
        workers = psutil.Process(process.pid).children(recursive=True)
        time.sleep(delay_s)
        process.kill()
    deadline = time.monotonic() + 30
    while any(map(is_alive, workers)):
        assert time.monotonic() < deadline, "a worker outlived its command"
        time.sleep(0.05)


def test_kills_at_random_moments_end_in_the_scores_of_an_unbroken_run(quick, block, tmp_path):
    flags = "--town", block, "--agent", "expert", "--route-count", 30, "--route-length", 100
    out, rng, kept = tmp_path / "killed", random.Random(0), {}
    for number, workers in enumerate([1, 1, 2]):
        kill_after_another_drive([*flags, "--workers", workers], out, rng.uniform(0, 0.08))
        kept = traces(out) | kept
        partial = tmp_path / f"partial{number}"
        own = list(out.glob("traces/0*"))
        assert rescore(out, partial)["driven"].sum() == len(own)
        if len(own) < 30:
            assert not load_evaluation(out).finished
            for folder in out, partial:
                stored = json.loads((folder / "results.json").read_text())
                assert (stored["entry_status"], stored["values"]) == ("Started", [])

    resumed, whole = (quick(route_count=30, route_length=100, out=to) for to in (out, None))
    assert resumed.finished
    assert (out / "routes.csv").read_text() == (whole.folder / "routes.csv").read_text()
    assert kept.items() <= traces(out).items()
    assert not list(out.rglob(".draft-*"))


def test_a_disk_that_fills_at_any_write_changes_no_score(quick, tmp_path, monkeypatch):
    def fill_disk_after(patch, files):
        written = itertools.count()

        def fsync(descriptor):
            if next(written) >= files:
                os.ftruncate(descriptor, 10)
                raise OSError(errno.ENOSPC, "No space left on device")

        patch.setattr(os, "fsync", fsync)

    whole = quick(report=True, baseline=False).folder
    # The map, the settings, the routes, the scores before and after, two traces and the report.
    for files in range(10):
        out = tmp_path / str(files)
        with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
            fill_disk_after(patch, files)
            quick(out=out, report=True, baseline=False)
        assert not list(out.rglob(".draft-*"))
        kept = traces(out)
        assert quick(out=out, report=True, baseline=False).finished
        assert kept.items() <= traces(out).items()
        for name in "routes.csv", "routes.xml", "report.html":
            assert (out / name).read_text() == (whole / name).read_text()
