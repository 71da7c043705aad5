"""python -m scenarios.generated"""

from pathlib import Path

from scenarios.generated.names import Towns, seed_of
from steerlab_common import cli, flags
from steerlab_common.errors import UserError
from steerlab_common.settings import Settings, UserPath, command_line, setting


class TownsSettings(Settings):
    """Save generated towns as street plans, each with its look beside it, to edit or to keep."""

    COMMAND = "towns"

    town: Towns = setting(..., "generated towns, such as random:7 or random:0-19", metavar="TOWN")
    out: UserPath = setting(Path("towns"), "the folder for the YAML files", metavar="DIR")


def main() -> None:
    chosen = flags.parse(TownsSettings)
    seeds = []
    for name in chosen.town:
        if (seed := seed_of(name)) is None:
            raise UserError(f"{name} is not a generated town. Give one such as --town random:7.")
        seeds.append(seed)

    from scenarios.generated.saving import save_town

    plans = []
    for seed in seeds:
        plans.append(save_town(seed, chosen.out))
        cli.log.info("Wrote %s and its look.", plans[-1])
    cli.log.info("Next, edit it and see it: %s", command_line("gallery", town=plans[0], above=True))


if __name__ == "__main__":
    cli.run(main)
