"""python -m evaluate"""

from evaluate.settings import EvaluateSettings
from steerlab_common import cli, flags


def main() -> int:
    settings = flags.parse(EvaluateSettings)

    from evaluate.run import evaluate

    result = evaluate(settings)
    return 0 if settings.on or result.finished else 1


if __name__ == "__main__":
    cli.run(main)
