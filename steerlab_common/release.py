"""Which steerlab this is, and which stored formats it reads."""

import json
import subprocess
from contextlib import suppress
from functools import cache
from pathlib import Path

from steerlab_common.errors import UserError

# Part of the identity of all stored work, so raise it with any change that alters results.
RELEASE = "0.2.0.dev4"
FORMAT_VERSION = 2


def stamp() -> dict[str, str | None]:
    """What every stored file and report says of its maker."""
    return {"release": RELEASE, "commit": _commit()}


def release_text() -> str:
    return f"steerlab {RELEASE}" + (f" (commit {_commit()})" if _commit() else "")


def check_format(source: object, version: object) -> None:
    """Refuse a stored file that a later release wrote."""
    if isinstance(version, int | float) and version > FORMAT_VERSION:
        raise UserError(
            f"{source} has format version {version:g}, and this steerlab reads up to "
            f"{FORMAT_VERSION}. Upgrade steerlab."
        )


@cache
def _commit() -> str | None:
    """That of a checkout, or of the git URL that pip installed. A wheel has none."""
    root = Path(__file__).resolve().parents[1]
    with suppress(OSError, subprocess.CalledProcessError, KeyError):
        if (root / ".git").exists():
            describe = ["git", "describe", "--always", "--dirty", "--abbrev=12", "--exclude=*"]
            return subprocess.check_output(
                describe, cwd=root, text=True, stderr=subprocess.DEVNULL
            ).strip()
        origin = root / f"steerlab-{RELEASE}.dist-info" / "direct_url.json"
        return str(json.loads(origin.read_bytes())["vcs_info"]["commit_id"][:12])
    return None
