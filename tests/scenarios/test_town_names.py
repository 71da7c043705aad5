import pytest

from collect.settings import CollectSettings
from evaluate.driving.environment import EnvironmentSettings
from evaluate.settings import EvaluateSettings
from scenarios.generated.names import abridged, expanded
from scenarios.towns import load_town
from simulator.gallery.__main__ import GallerySettings
from steerlab_common.errors import UserError
from study.spec.file import Study
from training.settings import SampleSettings


def test_ranges_are_spelt_out_and_put_together_again():
    names = expanded(["Town01", "Random:08-10", "random:9", "random:12", "random:1.yaml"])
    assert names == ("Town01", "random:8", "random:9", "random:10", "random:12", "random:1.yaml")
    assert abridged(names) == ["Town01", "random:8-10", "random:12", "random:1.yaml"]


@pytest.mark.parametrize(
    "record",
    [CollectSettings, EvaluateSettings, EnvironmentSettings, GallerySettings, SampleSettings],
)
def test_every_setting_of_towns_takes_a_range(record):
    assert record.checked({"town": "random:4-5"}, "test").town == ("random:4", "random:5")


def test_a_study_trains_on_a_range_as_one_set_and_tests_in_each_town(tmp_path):
    (path := tmp_path / "study.yaml").write_text(
        "collect: {weather: ClearNoon}\n"
        "sweep: {composition: 10, size: 2000, train_towns: [random:0-19, [Town01, random:3]]}\n"
        "evaluate: {towns: [random:20-22]}\n"
        "rank_on: {town: random:20-21}\n"
    )
    study = Study.from_yaml(path)
    assert [len(cell.train_towns) for cell in study.cells] == [20, 2]
    assert study.cell_table["train_towns"].tolist() == ["random:0-19", "Town01+random:3"]
    assert study.runs_per_cell == 3


@pytest.mark.parametrize(
    ("towns", "fault"),
    [
        *(
            (name, "as in random:7")
            for name in ("random", "random:", "random:x", "random:-1", "random:1.5", "random:1-")
        ),
        ("random:2147483648", "from 0 to 2147483647"),
        ("random:0-" + "9" * 900, "from 0 to 2147483647"),
        ("random:9-3", "Write random:3-9"),
        ("random:0-2000000000", "2,000,000,001 towns, and the limit is 1,000"),
        (["random:0-999", "random:5000"], "more than 1,000 generated towns in all"),
    ],
)
def test_a_bad_seed_or_range_is_refused(towns, fault):
    with pytest.raises(UserError, match=fault):
        EvaluateSettings.checked({"town": towns}, "test")


def test_a_range_is_refused_where_one_town_is_needed():
    with pytest.raises(UserError, match="one is needed here, such as random:2"):
        load_town("random:2-4")
