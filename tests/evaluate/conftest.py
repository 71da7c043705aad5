import pytest

from evaluate.run import evaluate

BLOCK = "streets: [{points: [[0, 0], [60, 0], [60, 60], [0, 60]], loop: true}]"


@pytest.fixture(scope="module")
def block(tmp_path_factory):
    path = tmp_path_factory.mktemp("plan") / "Block.yaml"
    path.write_text(BLOCK)
    return path


@pytest.fixture
def quick(block, tmp_path, monkeypatch):
    """Evaluates on two short routes, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    usual = {"agent": "expert", "route_count": 2, "route_length_m": 30, "report": False}
    return lambda towns=(block,), **options: evaluate(towns, **usual | options, workers=1)
