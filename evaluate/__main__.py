"""Drive a model or an agent along routes in a town, and score it as the CARLA Leaderboard does."""

import argparse
from pathlib import Path

from evaluate.rules import RULES
from simulator.choice import Simulator
from steerlab_common import cli
from steerlab_common.errors import UserError

_GENERATING = ("route_count", "route_seed", "route_length_m")


def parse() -> argparse.Namespace:
    parser = cli.Parser("python -m evaluate", __doc__)
    parser.add_argument(
        "--town", nargs="+", required=True, help="names, or paths to .xodr maps or YAML plans"
    )
    parser.add_argument(
        "--weather",
        nargs="+",
        metavar="NAME",
        help="presets, train, new or YAML files (default: a route's own, or ClearNoon)",
    )
    parser.add_argument(
        "--deal-weather",
        action="store_true",
        help="give each route one of the weathers, in turn, in place of all of them",
    )
    cli.add_seed(parser)
    _add_driver(parser)
    _add_routes(parser)
    _add_output(parser)
    cli.add_simulator(parser)
    return parser.parse_args()


def _add_driver(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("driver")
    who = group.add_mutually_exclusive_group()
    who.add_argument("--model", type=Path, metavar="DIR", help="(default: the newest in models/)")
    who.add_argument("--agent", help="expert, straight or package.module:Class")
    group.add_argument(
        "--cross-simulator",
        action="store_true",
        help="drive a model in the other simulator than its data came from",
    )


def _add_routes(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("routes and rules")
    group.add_argument(
        "--routes", type=Path, metavar="FILE.xml", help="Leaderboard routes or NoCrash pairs"
    )
    group.add_argument(
        "--route-count",
        type=cli.number(int, 1, 10_000),
        metavar="N",
        help="routes to generate in each town (default: 10)",
    )
    group.add_argument(
        "--route-seed", type=cli.number(int, 0, 2**31 - 1), metavar="S", help="(default: 0)"
    )
    group.add_argument(
        "--route-length",
        dest="route_length_m",
        type=cli.number(float, 20, 20_000),
        metavar="METRES",
        help="(default: 400)",
    )
    group.add_argument(
        "--junctions",
        type=str.lower,
        choices=("any", "planned"),
        help="accept any legal exit, or only the planned one (default: any, planned with --routes)",
    )
    group.add_argument(
        "--rules", type=str.lower, choices=RULES, default="1.0", help="(default: 1.0)"
    )
    group.add_argument(
        "--lights",
        type=str.lower,
        choices=("green", "cycle"),
        default="green",
        help="hold lights green, or let them cycle while the harness stops (default: green)",
    )
    group.add_argument(
        "--repeats",
        type=cli.number(int, 1, 1000),
        default=1,
        metavar="N",
        help="drives of each route in each weather (default: 1)",
    )


def _add_output(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("output")
    group.add_argument(
        "--out", type=Path, metavar="DIR", help="(default: in results/, named by the settings)"
    )
    group.add_argument("--video", action="store_true", help="write a clip of each drive")
    group.add_argument(
        "--relied-on",
        action="store_true",
        help="write clips that also show the pixels that the network relied on",
    )
    group.add_argument("--show", action="store_true", help="watch in a window, with one worker")


def main() -> int:
    flags = parse()
    generating = {
        name: value for name in _GENERATING if (value := getattr(flags, name)) is not None
    }
    if flags.routes and generating:
        raise UserError("--routes cannot go with --route-count, --route-seed or --route-length.")

    from evaluate.run import evaluate

    evaluation = evaluate(
        flags.town,
        model=flags.model,
        agent=flags.agent,
        routes=flags.routes,
        **generating,
        weather=flags.weather,
        deal_weather=flags.deal_weather,
        junctions=flags.junctions,
        rules=flags.rules,
        lights=flags.lights,
        repeats=flags.repeats,
        video=flags.video,
        relied_on=flags.relied_on,
        show=flags.show,
        cross_simulator=flags.cross_simulator,
        seed=flags.seed,
        out=flags.out,
        simulator=Simulator.from_flags(flags),
        workers=flags.workers,
    )
    return 0 if evaluation.finished else 1


if __name__ == "__main__":
    cli.run(main)
