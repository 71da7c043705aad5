import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from simulator.choice import EMBEDDED
from simulator.session import Session
from steerlab_common.errors import UserError
from study.execution.plan import make_plan
from study.settings import find_study
from study.spec.file import Study

SMALLEST = """\
collect: {towns: [Town01], weather: [ClearNoon]}
sweep: {composition: [3, 10], size: [2000], seed: [0, 1]}
fit: {epochs: 2}
evaluate: {towns: [Town02], weather: [ClearNoon], route_count: 4}
"""


def load(tmp_path, text):
    path = tmp_path / "my étude.yaml"
    path.write_bytes(text.encode())
    return Study.from_yaml(path)


def test_cells_come_seed_by_seed(tmp_path):
    cells = load(tmp_path, SMALLEST).cells
    assert [(c.composition, c.seed) for c in cells] == [("3", 0), ("10", 0), ("3", 1), ("10", 1)]


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    assert load(tmp_path, "\ufeff" + SMALLEST.replace("\n", "\r\n")) == load(tmp_path, SMALLEST)


@pytest.mark.parametrize(
    ("name", "cells"),
    {"quickstart": 1, "compositions": 400, "claims": 135, "generalisation": 15}.items(),
)
def test_shipped_studies_have_their_cells_once_each(name, cells):
    assert len(Study.from_yaml(find_study(name)).cells) == cells


def planned(name, work):
    """The drives of a shipped study's first seed."""
    study = Study.from_yaml(find_study(name))
    sweeps = [sweep.model_copy(update={"seed": (0,)}) for sweep in study.sweep]
    with Session(EMBEDDED, 1) as session:
        return make_plan(study.changed(sweep=sweeps), work, session).cells


def test_longer_shares_its_default_cells_with_claims_and_triples_the_others(tmp_path):
    known = {drive.folder for drives in planned("claims", tmp_path).values() for drive in drives}
    draws = {}
    for cell, drives in planned("longer", tmp_path).items():
        assert [drive.folder in known for drive in drives] == [cell.recipe == "default"] * 2
        draws[cell.recipe] = drives[0].model.draws
    assert draws["longer"] == 3 * draws["default"]


def test_a_word_is_a_switch_or_a_name_as_its_key_asks(tmp_path):
    text = SMALLEST.replace("[3, 10]", "[on, off]").replace("epochs: 2", "allow_mixed: Yes")
    study = load(tmp_path, f"{text}title: 2025-03-01")
    assert (study.sweep[0].composition, study.title) == (("on", "off"), "2025-03-01")
    assert study.fit.allow_mixed is True


def test_weights_can_stand_in_the_sweep(tmp_path):
    study = load(tmp_path, SMALLEST.replace("[3, 10]", "[{forward: 60, turn_left: 40}]"))
    assert study.cells[0].composition == "forward=60,turn_left=40"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("composition:", "compositon:", "Did you mean 'composition'"),
        ("evaluate:", "evalute:", "Did you mean 'evaluate'"),
        ("route_count", "routecount", "Did you mean 'route_count'"),
        ("fit: {epochs: 2}", "metric: lanescore", "Did you mean 'lane_score'"),
        ("[2000]", "[2,500]", "size.*greater than or equal to 100"),
        ("[2000]", "[.nan]", "size"),
        ("[0, 1]", "[no, yes]", "seed.*got 'no'"),
        ("epochs: 2", "epochs: true", "epochs.*got 'true'"),
        ("fit: {epochs: 2}", "recipes: {a: {}, A: {}}", "only in letter case"),
        ("weather: [ClearNoon], route_count: 4}", "}\nrank_on: {weather: new}", "has no weather"),
        ("[0, 1]", "[]", "seed.*at least 1"),
        ("[0, 1]", str(list(range(30_000))), "the limit is 50,000"),
        ("[3, 10]", "[forward=60,turn_left=40]", "starts another mix"),
        ("fit: {epochs: 2}", "metric: left_turns", "only describes"),
        ("route_count: 4", "route_count: 4, routes: r.xml", "route.count has no effect"),
        ("fit: {epochs: 2}", "dataset: data", "either 'collect'"),
        ("size: [2000], ", "", "give a composition and a size"),
    ],
    ids=lambda value: value[:20],
)
def test_a_slip_is_named(tmp_path, old, new, message):
    with pytest.raises(UserError, match=message):
        load(tmp_path, SMALLEST.replace(old, new))


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("better: {composition: 3}, than: {composition: 4}", "has no composition '4'"),
        ("better: {composition: 3}, then: {composition: 10}", "Did you mean 'than'"),
        ("better: {composition: 3}", "'better' with 'than'"),
        ("best: {size: 2000}", "names 2 of 2"),
        ("best: {composition: 3}, where: {town: Town06}", "has no town 'Town06'"),
        ("best: {composition: 3}, where: {weather: new}", "has no weather 'WetSunset'"),
    ],
)
def test_a_comparison_is_checked_before_any_run(tmp_path, statement, message):
    with pytest.raises(UserError, match=message):
        load(tmp_path, f"{SMALLEST}comparisons: [{{name: a claim, {statement}}}]")


KEYS = st.sampled_from(["name", "towns", "composition", "size", "best", "all", "where", "seed"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(st.sampled_from(list(Study.model_fields)), VALUES)
def test_any_value_gives_a_study_or_a_message(key, value):
    data = {
        "collect": {"towns": "Town01"},
        "sweep": {"composition": 10, "size": 2000},
        "evaluate": {"towns": "Town02"},
    }
    try:
        assert Study.checked(data | {key: value}, "study.yaml").cells
    except UserError as error:
        assert str(error).startswith(("study.yaml: ", "Unknown metric"))
