import hashlib
import math
from functools import cache

import networkx as nx
import pytest

from agents.model_card import Provenance
from evaluate.run import evaluate
from scenarios.generated import plans
from scenarios.generated.checks import check
from scenarios.generated.layout import Misfit
from scenarios.generated.saving import save_town
from scenarios.looks import load_look, look_of
from scenarios.plans.build import build_roads
from scenarios.plans.plan import Plan
from scenarios.roads.planner import lane_graph
from scenarios.towns import PLANS, load_town
from steerlab_common.errors import UserError
from tests.support import run

generate_plan = cache(plans.generate_plan)


def digest(records):
    text = "".join(record.model_dump_json(exclude_defaults=True) for record in records)
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def test_a_seed_keeps_its_town():
    """Published figures name their towns by seed. A change here must raise the release."""
    assert digest(map(generate_plan, range(10))) == "8259f6dc6113"
    assert digest(load_look(f"random:{seed}") for seed in range(10)) == "caec9ceb3a3e"


def test_the_last_bit_of_a_machines_sines_changes_no_plan(monkeypatch):
    usual = {seed: generate_plan(seed) for seed in (1, 5, 9)}
    for name in ("sin", "cos", "tan", "atan2"):
        exact = getattr(math, name)
        monkeypatch.setattr(math, name, lambda *x, exact=exact: math.nextafter(exact(*x), 0))
    assert {seed: plans.generate_plan(seed) for seed in usual} == usual


def test_ten_seeds_hold_every_kind_of_road():
    towns = [generate_plan(seed) for seed in range(10)]
    streets = [street for plan in towns for street in plan.styled_streets()]
    assert {street.lanes for street in streets} == {1, 2, 3, 4, 5}
    ways = {(street.one_way, street.median_m > 0) for street in streets}
    assert ways == {(False, False), (False, True), (True, False)}
    assert {each.lanes for plan in towns for each in plan.roundabouts} == {1, 2}
    assert any(not s.sidewalk_m and not s.one_way and s.lanes == 1 for s in streets)
    assert any(abs(z_m) > 5 for street in streets for *_, z_m in street.corners)
    assert any(plan.stop_signs for plan in towns) and any(s.parking_m for s in streets)
    narrow = [p for p in towns if p.corner_m < 5 and p.streets[0].radius_m <= 13]
    assert len(narrow) == 3


@pytest.mark.parametrize("seed", [1, 6])
def test_carlas_own_reader_finds_every_lane_joined_to_every_other(seed):
    assert nx.is_strongly_connected(lane_graph(load_town(f"random:{seed}").roads))


def test_the_expert_drives_one_and_its_routes_fit_the_saved_town(tmp_path):
    settings = {"agent": "expert", "baseline": False, "report": False, "workers": 1}
    settings |= {"junctions": "planned"}
    first = evaluate("random:6", route_count=1, route_length=150, out=tmp_path / "a", **settings)
    saved, routes = save_town(6, tmp_path), first.folder / "routes.xml"
    again = evaluate(saved, routes=routes, out=tmp_path / "b", **settings)
    assert first.routes["town"].tolist() == ["random:6"]
    assert [*first.routes["driving_score"], *again.routes["driving_score"]] == [100, 100]
    assert not [path for path in tmp_path.rglob("*") if ":" in path.name]


@pytest.mark.parametrize("seed", [3, 5, 9])
def test_a_saved_town_is_the_same_town(tmp_path, seed):
    town, saved = load_town(f"random:{seed}"), load_town(save_town(seed, tmp_path))
    assert (saved.map_hash, look_of(saved)) == (town.map_hash, look_of(town))
    trained = Provenance(towns=(town.name,))
    assert (trained.seen(saved.name), trained.seen(f"random:{seed}0")) == ("seen", "unseen")


def test_the_command_saves_a_range_and_writes_over_no_edit(tmp_path):
    assert run("steerlab", "towns", "--town", "random:0-1", cwd=tmp_path).returncode == 0
    folder = tmp_path / "towns"
    assert len(list(folder.glob("random_[01].*yaml"))) == 4
    plan = save_town(0, folder)
    plan.write_text(edited := plan.read_text() + "shoulder_m: 1\n")
    with pytest.raises(UserError, match="no edit is lost"):
        save_town(0, folder)
    assert plan.read_text() == edited


@pytest.mark.parametrize(
    ("street", "fault"),
    [
        ({"points": [[0, 40], [-60, 40]], "dead_end": True}, "cannot be reached"),
        ({"points": [[0, 40], [90.4, 40]], "one_way": True, "lanes": 4}, "leads into two"),
        ({"points": [[0, 40], [45, 40], [45, 0]], "sidewalk_m": 0, "radius_m": 6}, "too tight"),
    ],
)
def test_a_draw_that_a_driver_could_not_manage_is_refused(street, fault):
    sound = Plan.from_yaml(PLANS / "Town01.yaml").model_dump(exclude_unset=True)
    check(*build_roads(Plan(**sound)))
    with pytest.raises(Misfit, match=fault):
        check(*build_roads(Plan(**sound | {"streets": [*sound["streets"], street]})))
