"""Evaluating a model folder."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from agents.model_card import Crop, ModelCard, Preprocessing, Provenance
from evaluate.run import evaluate
from scenarios.camera import Camera
from steerlab_common.errors import UserError
from tests.evaluate.traces import AVENUE


def write_model(folder, gain, **data):
    """A network that steers right by `gain` times the picture's brightness."""
    weights = numpy_helper.from_array(np.full((1, 3, 1, 1), gain / 3, np.float32), "weights")
    nodes = [
        helper.make_node("Conv", ["image", "weights"], ["features"]),
        helper.make_node("GlobalAveragePool", ["features"], ["steer"]),
    ]
    image, steer = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)
        for name, shape in (("image", [1, 3, 8, 8]), ("steer", [1, 1, 1, 1]))
    )
    graph = helper.make_graph(nodes, "brightness", [image], [steer], [weights])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    card = ModelCard(
        network="brightness",
        camera=Camera(width=32, height=24),
        preprocessing=Preprocessing(
            crop=Crop(), width=8, height=8, scaling=(0, 1), channels_first=True
        ),
        full_lock_deg=70,
        data=Provenance(**data),
    )
    folder.mkdir(parents=True, exist_ok=True)
    onnx.save(model, folder / "model.onnx")
    (folder / "model.json").write_text(card.model_dump_json())
    return folder


@pytest.fixture
def quick(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "Avenue.yaml").write_text(AVENUE)
    usual = {"route_count": 1, "route_length_m": 20, "report": False, "workers": 1}
    return lambda **options: evaluate(["Avenue.yaml"], **usual | options)


def test_the_newest_model_drives_and_one_trained_again_is_not_taken_for_it(quick, tmp_path):
    write_model(tmp_path / "models/=1+1", gain=0.01)
    first = quick()
    write_model(tmp_path / "models/=1+1", gain=0.03)
    second = quick()
    assert first.folder != second.folder
    assert 0 < 2 * first.routes["mean_offset_m"][0] < second.routes["mean_offset_m"][0]
    assert first.routes["driver"][0] == "=1+1"
    assert ",'=1+1," in (first.folder / "routes.csv").read_text()


def test_workers_do_not_change_the_scores(quick, tmp_path):
    model = write_model(tmp_path / "m", gain=0.02)
    options = {"model": model, "weather": ["HardRainNoon"], "repeats": 2}
    alone, shared = (quick(**options, workers=n, out=tmp_path / str(n)) for n in (1, 2))
    assert (alone.folder / "routes.csv").read_text() == (shared.folder / "routes.csv").read_text()


@pytest.mark.parametrize(
    ("data", "said"),
    [
        ({"towns": ("Carla/Maps/avenue_Opt",)}, ["Avenue was in the training data"]),
        ({"towns": ("Town01",)}, []),
        ({"towns": ("Town01",), "unknown_towns": True}, ["Whether Avenue is an unseen town"]),
        ({}, ["Whether Avenue is an unseen town"]),
    ],
)
def test_a_town_that_was_seen_or_may_have_been_is_pointed_out(quick, tmp_path, data, said):
    notes = quick(model=write_model(tmp_path / "m", gain=0, **data), baseline=False).info.notes
    assert [note[: len(said[0])] for note in notes if "Avenue" in note] == said


def test_the_report_gives_asked_beside_drawn_shares(quick, tmp_path):
    asked, drawn = {"forward": 0.5, "turn_left": 0.5}, {"forward": 0.25, "turn_left": 0.75}
    model = write_model(tmp_path / "m", gain=0, asked_shares=asked, drawn_shares=drawn)
    page = (quick(model=model, report=True).folder / "report.html").read_text()
    assert "forward 50.0% asked, 25.0% drawn" in page


def test_another_simulators_model_is_driven_only_on_request(quick, tmp_path):
    model = write_model(tmp_path / "m", gain=0, simulators=("carla",))
    with pytest.raises(UserError, match="--cross-simulator"):
        quick(model=model)
    notes = quick(model=model, cross_simulator=True).info.notes
    assert "The model learnt from another simulator (carla)." in notes


def test_only_the_drivers_drives_are_filmed_and_shown(quick, tmp_path, monkeypatch):
    shown = []
    monkeypatch.setattr("agents.viewer._check_display", lambda display: None)
    monkeypatch.setattr("agents.viewer.Viewer.show", lambda _, *frame: shown.append(frame))
    evaluation = quick(model=write_model(tmp_path / "m", gain=0.01), relied_on=True, show=True)
    drive = evaluation.routes["drive"][0]
    assert list((evaluation.folder / "videos").iterdir()) == [evaluation.video_path(drive)]
    assert [steer for _, steer, _ in shown] == list(evaluation.trace(drive)["steer"])
