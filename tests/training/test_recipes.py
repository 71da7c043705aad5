import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from steerlab_common.errors import UserError
from steerlab_common.identity import identity
from training.networks import NETWORKS
from training.recipes import RECIPES, Augmentation, Recipe, load_recipe


def test_reference_is_the_written_recipe():
    recipe = load_recipe("Reference").for_network("pilotnet")
    assert (recipe.crop.top, recipe.learning_rate, recipe.schedule) == (0.35, 1e-4, "constant")
    assert (recipe.batch_size, recipe.epochs, recipe.steps) == (64, 20, None)
    assert (recipe.loss, recipe.augment) == ("squared", Augmentation())


def test_only_udacity_mirrors():
    mirrors = {name: load_recipe(name).augment.mirror for name in ("default", "reference")}
    udacity = load_recipe("udacity")
    assert mirrors == {"default": 0, "reference": 0}
    assert (udacity.augment.mirror, udacity.augment.brightness) == (0.5, (0.25, 1.25))
    assert (udacity.draws, udacity.epochs, udacity.draws_per_epoch) == ("random", 10, 20_000)


def test_a_file_changes_only_what_it_names(tmp_path):
    path = tmp_path / "sin espejo é.yaml"
    path.write_bytes(
        b"\xef\xbb\xbfbase: Udacity\r\nlearning_rate: 3e-4\r\naugment:\r\n  mirror: 0\r\n"
    )
    recipe = load_recipe(path)
    assert (recipe.name, recipe.learning_rate, recipe.augment.mirror) == ("sin espejo é", 3e-4, 0)
    assert recipe.augment.shadow == load_recipe("udacity").augment.shadow


def test_a_changed_setting_beats_what_the_base_keeps_for_a_network():
    base = load_recipe({"networks": {"Comma": {"steps": 900, "learning_rate": 0.01}}})
    recipe = base.changed({"steps": 7}).for_network("comma")
    assert (recipe.steps, recipe.learning_rate) == (7, 0.01)
    assert base.for_network("pilotnet").steps is None


def test_a_size_need_suit_only_the_network_that_is_trained():
    recipe = load_recipe({"base": "default", "resize": [32, 32]})
    assert recipe.for_network("comma").resize == (32, 32)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("epocs: 3", "Did you mean 'epochs'"),
        ("augment: {miror: 1}", "Did you mean 'mirror'"),
        ("epochs: 0", "epochs"),
        ("learning_rate: .nan", "learning_rate"),
        ("batch_size: 1000000", "batch_size"),
        ("augment: {brightness: [2, 1]}", "least, most"),
        ("crop: {top: 0.6, bottom: 0.5}", "at most 0.9"),
        ("base:", "Unknown base"),
        ("base: defualt", "Did you mean 'default'"),
        ("networks: {coma: {}}", "Did you mean 'comma'"),
        ("networks: {comma: {steps: -1}}", "comma: steps"),
        ("resize: [40, 40]", "at least 61 pixels"),
        ("- a list", "expected settings"),
    ],
)
def test_a_bad_recipe_is_refused_by_its_cause(tmp_path, text, message):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(UserError, match=message):
        load_recipe(tmp_path / "mine.yaml").for_network("pilotnet")


KEYS = st.sampled_from([*Recipe.model_fields, *Augmentation.model_fields, *NETWORKS, "base", "top"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=5,
)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.dictionaries(KEYS, VALUES, max_size=2))
def test_any_settings_give_a_recipe_that_survives_saving_or_a_message(given_settings):
    try:
        recipe = load_recipe(given_settings)
    except UserError:
        return
    assert Recipe.model_validate_json(recipe.model_dump_json()) == recipe


@pytest.mark.parametrize(
    ("settings", "network", "why"),
    [
        ({"huber_delta": 0.02}, "pilotnet", "unless loss is huber"),
        ({"base": "default", "draws_per_epoch": 500}, "pilotnet", "while steps"),
        ({"base": "default", "augment": {"mirror_whitens": True}}, "pilotnet", "without mirror"),
        ({"base": "udacity", "side_correction_deg": 3}, "comma", "without side_cameras"),
        ({"near_zero_deg": 5}, "comma", "without drop_near_zero"),
        ({"augment": {"tilt_deg": 5}}, "comma", "without shadow"),
        ({"base": "default", "decision_share": 0.5}, "pilotnet", "takes no command"),
        ({"exit_weights": {"left": 2}}, "pilotnet-command", "takes a command"),
    ],
)
def test_a_key_with_no_effect_is_refused(settings, network, why):
    with pytest.raises(UserError, match=f"has no effect .*{why}"):
        load_recipe(settings).for_network(network)


@pytest.mark.parametrize("network", NETWORKS)
@pytest.mark.parametrize("name", ["default", "reference", "udacity"])
def test_a_copy_of_a_shipped_recipe_is_that_recipe(tmp_path, name, network):
    copy = shutil.copy(RECIPES / f"{name}.yaml", tmp_path / "mine.yaml")
    mine, shipped = (load_recipe(given).for_network(network) for given in (copy, name))
    assert identity(mine) == identity(shipped)
    assert mine.changed({"steps": 5}).for_network(network).steps == 5


def test_what_a_base_brings_is_not_held_against_the_user():
    recipe = load_recipe(
        {"base": "default", "loss": "squared", "networks": {"Comma": {"epochs": 2}}}
    )
    assert recipe.for_network("comma").crop == load_recipe("default").for_network("comma").crop
