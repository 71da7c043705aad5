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

    def run(towns=(block,), **options):
        generated = {} if "routes" in options else {"route_count": 2, "route_length": 30}
        usual = {"agent": "expert", "report": False, "workers": 1}
        return evaluate(towns, **usual | generated | options)

    return run
