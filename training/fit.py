"""Train a steering network from scratch on recorded frames, and write its model folder."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from steerlab_common import cli
from steerlab_common.errors import match_name
from training.networks import NETWORKS

if TYPE_CHECKING:
    from recordings.episode import Episode
    from scenarios.compositions import Composition
    from training.recipes import Recipe


def fit(
    data: Path | Sequence[Path] = (Path("data"),),
    *,
    episodes: "Sequence[Episode] | None" = None,
    towns: Sequence[str] | None = None,
    weather: Sequence[str] | None = None,
    allow_mixed: bool = False,
    composition: "Composition | str | int | Path | Mapping[str, float] | None" = None,
    size: int | None = None,
    network: str = "pilotnet",
    recipe: "Recipe | str | Path | Mapping[str, Any]" = "default",
    epochs: int | None = None,
    steps: int | None = None,
    seed: int = 0,
    out: Path | None = None,
    threads: int | None = None,
) -> Path:
    """Train a model, or finish one that was stopped, and return its folder.

    `episodes` takes the place of `data`. `epochs` alone asks for that many whole epochs, while
    `steps` fixes the total, which the epochs then share. `threads` does not change the weights.
    """
    # These take a second to import, which --help and a usage error must not wait for.
    from scenarios.compositions import Composition, load_composition
    from training.plan import make_plan
    from training.recipes import load_recipe
    from training.run import run_plan
    from training.selection import read_datasets, select

    network = match_name(network, NETWORKS, "network")
    settings = load_recipe(recipe).for_network(network)
    if epochs is not None:
        settings = settings.changed({"epochs": epochs, "steps": None})
    if steps is not None:
        settings = settings.changed({"steps": steps})
    if not isinstance(composition, Composition | None):
        composition = load_composition(composition)
    if episodes is None:
        episodes = read_datasets([data] if isinstance(data, str | Path) else data)
    episodes = select(episodes, towns, weather)
    plan = make_plan(episodes, composition, size, network, settings, seed, allow_mixed)
    out = Path(out or plan.default_folder)
    run_plan(plan, out, threads)
    return out


def main() -> None:
    parser = cli.Parser("python -m training.fit", __doc__)
    add = parser.add_argument_group("data").add_argument
    add("--data", nargs="+", type=Path, default=[Path("data")], metavar="DIR", help="default: data")
    add("--town", dest="towns", nargs="+", metavar="NAME", help="use only these towns' episodes")
    add("--weather", nargs="+", metavar="NAME", help="use only these weathers or sets of them")
    add("--allow-mixed", action="store_true", help="mix different cameras or simulators")
    add(
        "--composition",
        metavar="MIX",
        help="0 to 15, a YAML file, or forward=60,turn_left=40 (default: the recorded shares)",
    )
    add(
        "--size",
        type=cli.number(int, 1, 100_000_000),
        metavar="N",
        help="distinct training frames (default: as many as the data allows)",
    )
    add = parser.add_argument_group("training").add_argument
    add("--network", default="pilotnet", help=f"{', '.join(NETWORKS)} (default: pilotnet)")
    add("--recipe", default="default", help="default, reference, udacity or a YAML file")
    add(
        "--epochs",
        type=cli.number(int, 1, 10_000),
        metavar="N",
        help="train for N whole epochs (default: as long as the recipe says)",
    )
    add(
        "--steps",
        type=cli.number(int, 1, 100_000_000),
        metavar="N",
        help="train for N batches in all, however many frames there are",
    )
    add(
        "--workers",
        dest="threads",
        type=cli.number(int, 1, 256),
        metavar="N",
        help="threads, which do not change the result (default: one per core)",
    )
    cli.add_seed(parser)
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="default: in models/, named after the settings"
    )
    fit(**vars(parser.parse_args()))


if __name__ == "__main__":
    cli.run(main)
