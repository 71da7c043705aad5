"""A search as a row of ordinary studies: its rounds of trainings, and then its final test.

It keeps no state of its own. Each round follows from the seed and the scores of those before, so a
search that was stopped finds its place again in the finished work.
"""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import yaml

from recordings.mix import VALIDATION
from recordings.shortage import RECORDED
from recordings.store import frames_by_maneuver, read_datasets
from scenarios.compositions import load_composition
from scenarios.maneuvers import DAGGER
from simulator.session import Session
from steerlab_common.errors import UserError, match_name
from steerlab_common.files import write_text
from study.analysis.grid import ScoreGrid
from study.analysis.rows import Rows
from study.analysis.search import Percents, Space, best_mix, next_mixes
from study.execution.plan import make_plan, own_maneuvers
from study.execution.progress import Progress
from study.spec.cells import Selection
from study.spec.file import Study
from study.spec.search import BEST_MIX, TRIALS_FOLDER, Search, shared_town, trial_name
from training.samples.selection import select


class MixSearch:
    def __init__(self, study: Study, work: Path, folder: Path) -> None:
        assert study.search
        self._study, self._search, self._work = study, study.search, work
        self._test_folder, self.folder = folder, folder / TRIALS_FOLDER
        self._recorded = _recorded_frames(study, study.search)
        self._space = _space(study, study.search, self._recorded)
        self._tried = np.zeros((0, len(self._space.most)), np.int64)
        self._merits = np.zeros(0)
        self._add_round()

    @property
    def trials(self) -> Study:
        """Every round so far, with the one that is under way."""
        return self._trials(self._tried)

    @property
    def finished(self) -> bool:
        return len(self._merits) == self._search.networks

    def __str__(self) -> str:
        return (
            f"The search has learnt from {len(self._merits):,} of its {self._search.networks:,} "
            f"trainings, on mixes of {', '.join(self._space.most)}."
        )

    def catch_up(self, session: Session) -> None:
        """Check the whole search before any work, and pass the rounds that are finished."""
        test = Progress(make_plan(self._test(self._even()), self._work, session), self._test_folder)
        for cause in test.failures.values():
            raise UserError(f"search: baselines: {cause}")
        tested = {drive.town_test.map_hash for drive in test.plan.references}
        while not self.finished:
            progress = self._progress(self.trials, self.folder, session)
            for town in (drive.town_test for drive in progress.plan.references):
                if town.map_hash in tested:  # under another name
                    raise UserError(shared_town(town.town))
            if not progress.finished:
                return
            self.take(progress.rows())

    def take(self, rows: Rows) -> None:
        """Learn from the rows of `trials`, now finished, and choose the next round."""
        scores = ScoreGrid(self.trials, rows)
        self._merits = np.fmax.reduce(scores.merits(Selection()), axis=1)  # each has one seed
        for number in np.flatnonzero(~np.isfinite(self._merits)).tolist():
            raise UserError(
                f"The search cannot go on, since {scores.metric} has no value for "
                f"{trial_name(number)}: see {self.folder / 'drives.csv'}."
            )
        self._add_round()

    def final_test(self) -> Study:
        return self._test(self._choice())

    def write_choice(self) -> Path:
        mix = sorted(self._space.named(self._choice()).items(), key=lambda entry: -entry[1])
        path = self._test_folder / f"{BEST_MIX}.yaml"
        write_text(path, yaml.safe_dump(dict(mix), sort_keys=False, allow_unicode=True))
        return path

    def forecast(self, session: Session) -> tuple[Progress, Progress]:
        """The work of all rounds and of the test, with stand-ins for the mixes not yet chosen."""
        rest = self._space.draw(np.random.default_rng(0), self._search.networks - len(self._tried))
        test = self._test(self._choice() if self.finished else self._even())
        return (
            self._progress(self._trials(np.r_[self._tried, rest]), self.folder, session),
            self._progress(test, self._test_folder, session),
        )

    def _add_round(self) -> None:
        if count := self._search.next_round(len(self._tried)):
            mixes = next_mixes(self._space, self._tried, self._merits, count, self._search.seed)
            self._tried = np.r_[self._tried, mixes]

    def _choice(self) -> Percents:
        return best_mix(self._space, self._tried, self._merits, self._search.seed)

    def _even(self) -> Percents:
        """A mix with every maneuver, by which all of them are checked."""
        return self._space.nearest(np.ones((1, len(self._space.most))))[0]

    def _trials(self, mixes: Percents) -> Study:
        named = {trial_name(number): self._space.named(mix) for number, mix in enumerate(mixes)}
        return self._study.trials(len(mixes)).changed(compositions=named)

    def _test(self, choice: Percents) -> Study:
        mixes = self._study.compositions | {BEST_MIX: self._space.named(choice)}
        if self._recorded and RECORDED in {cell.composition for cell in self._study.cells}:
            mixes = {RECORDED: dict(self._recorded)} | mixes
        return self._study.changed(compositions=mixes)

    def _progress(self, stage: Study, folder: Path, session: Session) -> Progress:
        return Progress(make_plan(stage, self._work, session, whole=False), folder)


def _recorded_frames(study: Study, search: Search) -> Mapping[str, int]:
    """By maneuver, in the study's datasets."""
    if not study.dataset:
        return {}
    episodes = read_datasets(*map(study.path, study.dataset))
    return frames_by_maneuver(select(episodes, search.train_towns, search.train_weather))


def _space(study: Study, search: Search, recorded: Mapping[str, int]) -> Space:
    if study.dataset:
        return _fillable(search, recorded)
    known, own = own_maneuvers(study)
    usual = [*load_composition(0).weights, *(name for names in own.values() for name in names)]
    names = [match_name(name, known, "maneuver in search:") for name in search.maneuvers or usual]
    if DAGGER in names:
        raise UserError(f"search: maneuvers: {DAGGER} needs a network to drive. Leave it out.")
    return Space(dict.fromkeys(sorted(names), 100))


def _fillable(search: Search, recorded: Mapping[str, int]) -> Space:
    """Each maneuver may take as much as it has frames for, with its validation frames."""
    what, needed = "maneuver of the dataset in search:", search.size * (1 + VALIDATION)
    names = sorted(match_name(name, recorded, what) for name in search.maneuvers or recorded)
    if len(names) < 2:
        raise UserError(
            f"search: the dataset has only {', '.join(names) or 'empty'} frames, and a mix takes "
            "two maneuvers or more. Record or import others."
        )
    most = {name: min(100 * recorded[name] // needed, 100) for name in names}
    for name in (name for name in names if search.maneuvers and not most[name]):
        raise UserError(
            f"search: maneuvers: the {recorded[name]:,} frames of {name} cannot fill 1% of a mix "
            f"of {search.size:,}. Leave it out, or choose a smaller size."
        )
    if sum(most.values()) <= 100:
        raise UserError(
            f"search: the {sum(recorded[name] for name in names):,} frames of {', '.join(names)} "
            f"leave no choice of mix at size {search.size:,}. Choose a smaller size."
        )
    return Space({name: share for name, share in most.items() if share})
