"""Sweep compositions, sizes and seeds: record, train, drive, and say which differences are real."""

from pathlib import Path

from simulator.choice import Simulator
from steerlab_common import cli
from steerlab_common.errors import UserError


def main() -> int:
    parser = cli.Parser("python -m study", __doc__)
    shipped = sorted(path.stem for path in Path(__file__).with_name("data").glob("*.yaml"))
    parser.add_argument("study", metavar="NAME|FILE", help=f"{', '.join(shipped)} or a YAML file")
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument(
        "--dry-run", action="store_true", help="list the work, with its time and disk space"
    )
    instead.add_argument(
        "--redraw",
        action="store_true",
        help="only draw the report again, from runs.csv and drives.csv in --out",
    )
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="for the results (default: studies/NAME)"
    )
    parser.add_argument(
        "--work",
        type=Path,
        metavar="DIR",
        help="for recordings, models and evaluations, which studies can share (default: --out)",
    )
    parser.add_argument("--cluster", metavar="ADDRESS", help="run the jobs on this Dask scheduler")
    cli.add_simulator(parser)
    flags = parser.parse_args()
    if flags.cluster and flags.workers:
        raise UserError("A cluster has its own workers. Give --cluster or --workers, not both.")

    if flags.redraw:
        from study.report import redraw

        redraw(flags.study, flags.out)
        return 0

    from steerlab_common.executor import Cluster
    from study.run import run_study

    outcome = run_study(
        flags.study,
        out=flags.out,
        work=flags.work,
        dry_run=flags.dry_run,
        simulator=Simulator.from_flags(flags),
        workers=Cluster(flags.cluster) if flags.cluster else flags.workers,
    )
    return 0 if outcome.finished or flags.dry_run else 1


if __name__ == "__main__":
    cli.run(main)
