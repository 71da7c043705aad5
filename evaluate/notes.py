"""What a reader of an evaluation's scores must be told."""

from evaluate.folder import Evaluation

_UNPAIRED = (
    "The weathers were driven on different routes, so a gap between them may be due to the routes."
)


def notes_on(evaluation: Evaluation) -> tuple[str, ...]:
    """Dealt weathers, and those of a route file, make the scores by weather no fair comparison."""
    routes, notes = evaluation.routes, evaluation.info.notes
    weathers_each = routes.groupby(["town", "route"])["weather"].nunique()
    return (*notes, _UNPAIRED) if weathers_each.min() < routes["weather"].nunique() else notes
