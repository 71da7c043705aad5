"""Users' own networks, trainers, maneuvers and metrics, and fine-tuning, in very small studies."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
import yaml

from steerlab_common.errors import UserError
from study.run import run_study
from tests.study.test_run import BLOCK, cluster, made, write_study
from tests.support import run

DOCS = Path(__file__).parents[2] / "docs"
EXAMPLE = DOCS / "examples/own-parts"
TRAINER = """
from onnx import TensorProto, helper, save

STEER = 0.02

def train(samples, seed, folder):
    shape = [1, *samples[0][0].shape]
    nodes = [
        helper.make_node("Flatten", ["picture"], ["flat"]),
        helper.make_node("ReduceMean", ["flat"], ["mean"], axes=[1]),
        helper.make_node("Constant", [], ["gain"], value_float=STEER),
        helper.make_node("Mul", ["mean", "gain"], ["steer"]),
    ]
    ends = [
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, dimensions)]
        for name, dimensions in (("picture", shape), ("steer", [1, 1]))
    ]
    graph, opsets = helper.make_graph(nodes, "own", *ends), [helper.make_opsetid("", 17)]
    save(helper.make_model(graph, opset_imports=opsets, ir_version=9), folder / "own.onnx")
    return folder / "own.onnx"
"""
NETWORKS = ["pilotnet", "residual:build", "mine:train"]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """The documented example, shrunk, with a trainer beside it, run by Dask from another folder."""
    root = tmp_path_factory.mktemp("own parts")
    lab = shutil.copytree(EXAMPLE, root / "lab")
    study = yaml.safe_load((lab / "study.yaml").read_text())
    study["collect"] |= {"towns": "block.yaml", "camera": "64x48", "surplus": 1}
    study["compositions"]["nudged"] = {"forward": 1, "nudge": 1}
    sweep = study["sweep"] | {"size": 100, "seed": 0}
    study["sweep"] = [sweep, {"composition": "nudged", "size": 100, "recipe": "own"}]
    study["evaluate"] |= {"towns": "block.yaml", "route_count": 1, "route_length": 20}
    study |= {"fit": {"steps": 4}, "recipes": {"own": {"trainer": "mine:train"}}}
    files = {"study.yaml": yaml.safe_dump(study), "block.yaml": BLOCK, "mine.py": TRAINER}
    for name, text in files.items():
        (lab / name).write_text(text)
    with cluster(tmp_path_factory.mktemp("dask")) as (address, _):
        done = run("study", "lab/study.yaml", "--out", "lab/out", "--cluster", address, cwd=root)
    assert done.returncode == 0, done.stdout + done.stderr
    return lab


@pytest.fixture
def lab(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "lab")


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_the_docs_show_the_examples_as_they_are():
    page = (DOCS / "studies.md").read_text()
    assert all(file.read_text() in page for file in EXAMPLE.glob("*.*"))


def test_own_networks_on_an_own_maneuver_are_ranked_by_an_own_metric(finished):
    runs, ranking = (pd.read_csv(finished / "out" / n) for n in ("runs.csv", "ranking.csv"))
    assert runs["network"].to_list() == NETWORKS and runs["centred_m"].between(0.1, 25).all()
    best_first = runs.sort_values("centred_m", ascending=False, kind="stable")
    assert ranking["network"].to_list() == best_first["network"].to_list()
    assert ranking["mean"].to_list() == pytest.approx(best_first["centred_m"].to_list())
    for model in runs["model"]:
        card = json.loads((finished / "out" / model / "model.json").read_text())
        assert card["data"]["shares"] == {"forward": 0.5, "nudge": 0.5}


@pytest.mark.parametrize(
    ("file", "old", "new", "waiting"),
    [
        ("study.yaml", "title:", "# A comment\ntitle:", []),
        ("residual.py", "Dense(64", "Dense(32", ["residual:build"]),
        ("mine.py", "0.02", "0.03", ["mine:train"]),
        ("maneuvers.yaml", "steer: 0.5", "steer: 0.4", NETWORKS),
    ],
    ids=lambda value: str(value)[:12],
)
def test_an_edited_part_runs_its_own_cells_again(lab, file, old, new, waiting):
    edit(lab / file, old, new)
    runs = run_study(lab / "study.yaml", out=lab / "out", dry_run=True).runs
    assert runs["network"][runs["status"] == "waiting"].to_list() == waiting


def test_an_edited_metric_is_measured_again_in_workers_without_driving(lab):
    def traces():
        return {path: path.stat().st_mtime_ns for path in lab.glob("out/*/*/traces/*")}

    before, driven = pd.read_csv(lab / "out/runs.csv"), traces()
    edit(lab / "metrics.py", "return step_m", "return -2 * step_m")
    after = run_study(lab / "study.yaml", out=lab / "out", workers=2).runs
    assert after["centred_m"].to_list() == pytest.approx(list(-2 * before["centred_m"]))
    assert traces() == driven != {}
    assert (pd.read_csv(lab / "out/ranking.csv")["mean"] < 0).all()
    assert run_study(lab / "study.yaml", out=lab / "out", redraw=True).finished


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("metrics.py", "centred_m.higher_is_better = True", "", "which way is better"),
        ("study.yaml", "nudge: 1", "turn_left: 1", "no composition has nudge"),
        ("study.yaml", "residual:build", "resnet:build", "no module resnet"),
    ],
)
def test_a_slip_in_an_own_part_is_named_before_any_work(lab, file, old, new, message):
    edit(lab / file, old, new)
    with pytest.raises(UserError, match=message):
        run_study(lab / "study.yaml", out=lab / "new")
    assert not (lab / "new").exists()


def test_fine_tuning_starts_from_the_studys_own_model_of_the_same_seed(tmp_path):
    (tmp_path / "wide.yaml").write_text(BLOCK.replace("80", "90"))
    start = {"train_towns": "block.yaml"}
    study = write_study(
        tmp_path,
        collect={"towns": None},
        fit={"steps": 4},
        sweep={"train_towns": "wide.yaml", "start_from": ["new", start]},
        evaluate={"towns": "block.yaml"},
        comparisons=[
            {"name": "tuning", "better": {"start_from": start}, "than": {"start_from": "new"}}
        ],
    )
    out = tmp_path / "out"
    runs = run_study(study, out=out, workers=1).runs
    assert runs[["start_from", "seed", "seen_town"]].to_numpy().tolist() == [
        [label, seed, seen]
        for seed in "01"
        for label, seen in (("new", "False"), ("train_towns=block.yaml", "True"))
    ]
    for seed, model in enumerate(runs["model"][1::2]):
        parent = json.loads((out / model / "model.json").read_text())["data"]["parent"]
        assert f"-seed{seed}-" in parent["name"] and parent["data"]["towns"] == ["block"]
    assert pd.read_csv(out / "comparisons.csv")["difference"].notna().all()
    before = made(out)
    assert run_study(study, out=out, workers=1).finished and made(out) == before


def test_a_models_folder_brings_its_network_and_camera(finished, tmp_path):
    models = [finished / "out" / path for path in pd.read_csv(finished / "out/runs.csv")["model"]]
    shutil.copytree(models[1], tmp_path / "parent")
    study = write_study(tmp_path, fit={"steps": 4}, collect={"camera": None})
    sweep = {"composition": "mix.yaml", "size": 100, "start_from": "parent"}
    study.write_text(yaml.safe_dump(yaml.safe_load(study.read_text()) | {"sweep": sweep}))
    result = run_study(study, out=tmp_path / "out", workers=1)
    assert result.finished and result.runs["network"].to_list() == ["residual:build"]
    shutil.copytree(models[0], tmp_path / "parent", dirs_exist_ok=True)
    assert not run_study(study, out=tmp_path / "out", dry_run=True).finished
    edit(study, "camera: null", "camera: 32x24")
    with pytest.raises(UserError, match="sees through the camera 64x48"):
        run_study(study, out=tmp_path / "out", dry_run=True)
