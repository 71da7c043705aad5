import pickle
import sys

import pytest

from steerlab_common.errors import UserError
from steerlab_common.user_code import find_code, find_function


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())

    def put(name, text):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)

    return put


def test_an_edit_of_any_imported_file_changes_the_identity_and_what_is_loaded(write, tmp_path):
    write("lab_a/nets/build.py", "import numpy\nfrom . import size\ndef f(): return size.N")
    write("lab_a/nets/size.py", "N = 1")
    first = find_function("lab_a.nets.build:f", "network", tmp_path)
    assert set(first.sources) == {"lab_a.nets.build", "lab_a.nets.size"}
    assert pickle.loads(pickle.dumps(first)).load()() == 1
    assert find_function("lab_a.nets.build:f", "network", tmp_path) == first
    write("lab_a/nets/size.py", "N = 2")
    second = find_function("lab_a.nets.build:f", "network", tmp_path)
    assert (second.load()(), second.identity == first.identity) == (2, False)
    with pytest.raises(UserError, match=r"size.py was edited while the command ran"):
        first.load()


def test_a_users_module_may_have_the_name_of_one_of_our_packages(write, tmp_path):
    write("training.py", "def f(): return 'theirs'")
    assert find_code("training:f", "trainer", tmp_path).load()() == "theirs"
    assert "training.py" not in sys.modules["training"].__file__


def test_a_file_may_be_named_and_sees_none_of_our_flags(write, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["steerlab", "--town", "Town02"])
    write("deep/lab_b.py", "import argparse\nargparse.ArgumentParser().parse_args()\nf = max")
    assert find_code("deep/lab_b.py:f", "metric", tmp_path).load() is max


def test_a_functions_declared_files_count(write, tmp_path):
    write("lab_c.py", "def f(): pass\nf.files = 'table.csv'")
    identities = set()
    for content in "121":
        write("table.csv", content)
        identities.add(find_function("lab_c:f", "metric", tmp_path).identity)
    assert len(identities) == 2


def test_an_object_is_never_taken_for_an_earlier_one():
    assert find_function(max, "metric").identity != find_function(max, "metric").identity
