"""Writes a generated town as the files that a user would write."""

from pathlib import Path

import yaml

from scenarios.generated.kinds import kind_of
from scenarios.generated.names import town_name
from scenarios.generated.plans import generate_plan
from scenarios.looks import load_look
from steerlab_common.errors import UserError
from steerlab_common.files import atomic, slug
from steerlab_common.records import Record


def save_town(seed: int, folder: Path) -> Path:
    """Returns the plan's path. It gives the same map and look as the seed, until it is edited."""
    name = town_name(seed)
    plan_file, look_file = (folder / f"{slug(name)}{end}" for end in (".yaml", ".look.yaml"))
    plan = generate_plan(seed).model_copy(update={"look": look_file.name})
    texts = {
        look_file: _text(f"The look of {name}.", load_look(name)),
        plan_file: _text(f"The street plan of {name} ({kind_of(seed).name}).", plan),
    }
    for file, text in texts.items():
        if file.exists() and file.read_bytes() != text:
            raise UserError(
                f"{file} is there already, and differs from {name}. So that no edit is lost, "
                "remove it or choose another --out."
            )
    for file, text in texts.items():
        with atomic(file) as draft:
            draft.write_bytes(text)
    return plan_file


def _text(heading: str, record: Record) -> bytes:
    keys = record.model_dump(mode="json", exclude_unset=True)
    # The short keys come first, and the long lists after them.
    keys = dict(sorted(keys.items(), key=lambda item: item[0] == "streets"))
    body = yaml.safe_dump(keys, sort_keys=False, default_flow_style=None, width=100)
    return f"# {heading}\n{body}".encode()
