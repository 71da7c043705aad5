"""Score an evaluation or a Leaderboard result file again, by any rules, without driving."""

from pathlib import Path

from evaluate.rules import RULES
from steerlab_common import cli


def main() -> None:
    parser = cli.Parser("python -m evaluate.rescore", __doc__)
    parser.add_argument(
        "results", type=Path, help="an evaluation's folder, or a Leaderboard result file"
    )
    parser.add_argument(
        "--rules",
        type=str.lower,
        choices=RULES,
        help="(default: an evaluation's own, and 1.0 for a file)",
    )
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="for results.json and routes.csv"
    )
    flags = parser.parse_args()

    from evaluate.rescoring import rescore

    rescore(flags.results, flags.out, flags.rules)


if __name__ == "__main__":
    cli.run(main)
