"""The settings of `steerlab study`. What a study does is in its file."""

from pathlib import Path
from typing import Self

from pydantic import model_validator

from simulator.choice import SimulatorSettings
from steerlab_common.records import find_yaml, yaml_names
from steerlab_common.settings import Name, UserPath, setting

SHIPPED = Path(__file__).parent / "data"


class StudySettings(SimulatorSettings):
    """Sweep mixes, sizes and seeds: record, train, drive, and say which differences are real."""

    COMMAND = "study"

    study: Name = setting(
        ...,
        f"your YAML file, or one of {', '.join(yaml_names(SHIPPED))}",
        metavar="FILE|NAME",
        positional=True,
    )
    dry_run: bool = setting(False, "only list the work, with its time and disk space")
    redraw: bool = setting(False, "only draw the report again, from the tables in --out")
    out: UserPath | None = setting(
        None, "for the tables and the report", metavar="DIR", otherwise="studies/NAME"
    )
    work: UserPath | None = setting(
        None,
        "for recordings, models and evaluations, which studies can share",
        metavar="DIR",
        otherwise="--out",
    )
    cluster: str | None = setting(None, "run the jobs on this Dask scheduler", metavar="ADDRESS")

    @property
    def file(self) -> Path:
        return find_study(self.study)

    @property
    def folder(self) -> Path:
        return self.out or Path("studies") / self.file.stem

    @model_validator(mode="after")
    def _each_has_an_effect(self) -> Self:
        if self.redraw:
            unused = ["dry_run", "work", "cluster", *SimulatorSettings.model_fields]
            self.refuse(unused, "with --redraw, which only reads the tables")
        if self.cluster:
            self.refuse(["workers"], "with --cluster, which has its own workers")
        return self


def find_study(name: str | Path) -> Path:
    """A study file, or a shipped study by its name."""
    return find_yaml(name, SHIPPED, "study")
