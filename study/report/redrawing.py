"""Drawing a study's report again, after checking that the rows are those of its file."""

from pathlib import Path

from steerlab_common.cli import log
from steerlab_common.errors import UserError
from steerlab_common.files import claim, confined
from study.analysis.grid import ScoreGrid
from study.analysis.rows import SETTINGS_FILE, Rows
from study.report.page import write_report
from study.report.summary import summary
from study.settings import SHIPPED, StudySettings
from study.spec.file import Study
from study.spec.search import TRIALS_FOLDER

# The keys that decide what is in the rows. The others only say how to read them.
_MAKING = (
    "collect",
    "dataset",
    "compositions",
    "maneuvers",
    "recipes",
    "search",
    "fit",
    "evaluate",
)


def redraw(study: str | Path, out: Path | None = None) -> Path:
    """Draw the report again from runs.csv and drives.csv, with no model, map or trace.

    A search that has not come to its final test has only the page of the mixes that it tried.
    """
    asked = StudySettings.checked({"study": study, "out": out, "embedded": True}, "redraw")
    path, folder = asked.file, asked.folder
    if Study.from_yaml(path).search and (folder / TRIALS_FOLDER / "runs.csv").exists():
        with confined(folder):
            report = _redraw(path, folder / TRIALS_FOLDER, trials=True)
        if not (folder / "runs.csv").exists():
            log.info("The search has not come to its final test. What it has tried: %s", report)
            return report
    return _redraw(path, folder)


def _redraw(path: Path, folder: Path, trials: bool = False) -> Path:
    settings, rows = Study.from_yaml(path), Rows.read(folder)
    if (folder / SETTINGS_FILE).exists():
        as_run = Study.from_yaml(folder / SETTINGS_FILE)
        changed = [key for key in _MAKING if getattr(settings, key) != getattr(as_run, key)]
        if changed and path.parent == SHIPPED:
            log.info("These rows are those of %s, and are drawn by it.", folder / SETTINGS_FILE)
            settings = as_run
        elif changed:
            raise UserError(
                f"The rows in {folder} were made with another '{changed[0]}' than {path} has: "
                f"see {SETTINGS_FILE} there. Run the study again, without --redraw."
            )
    if trials:
        settings = settings.trials(rows.runs["composition"].nunique())
    metric = settings.scale.name
    if metric not in rows.drives or (len(rows.drives) and rows.drives[metric].isna().all()):
        raise UserError(
            f"{folder / 'drives.csv'} holds no {metric}, by which {path} ranks. Give the file that "
            "made these rows, or run the study without --redraw, which measures it."
        )
    if ScoreGrid(settings, rows).runs.empty:
        raise UserError(f"{folder / 'runs.csv'} holds no cell of {path}. Is it another study's?")
    with claim(folder):
        report = write_report(settings, path.stem, rows, folder)
    if not trials:
        log.info(summary(settings, rows, report))
    return report
