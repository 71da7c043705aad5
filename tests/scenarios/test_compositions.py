import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scenarios.compositions import load_composition, shipped_compositions
from scenarios.maneuvers import MANEUVERS
from steerlab_common.errors import UserError

REFERENCE_FRAMES = {
    "drunk_dagger_hard": 18_334,
    "drunk_dagger_medium": 21_160,
    "drunk_dagger_soft": 18_824,
    "forward": 58_123,
    "recuperations_lane": 13_313,
    "recuperations_turn_left": 5_886,
    "recuperations_turn_right": 9_068,
    "recuperations_turn_right_departure": 1_547,
    "turn_left": 2_100,
    "turn_right": 5_420,
}


def test_largest_sizes_on_the_reference_studys_frames():
    assert [mix.largest_size(REFERENCE_FRAMES) for mix in shipped_compositions()] == [
        *(15470, 17188, 19337, 14000, 21000, 15624, 19337, 15470),
        *(15470, 15470, 15470, 15470, 10500, 8400, 14000, 10500),
    ]


def test_shipped_compositions_are_percentages_of_known_maneuvers():
    totals = [sum(mix.spelt_as(MANEUVERS).weights.values()) for mix in shipped_compositions()]
    assert totals == [100] * 5 + [101] + [100] * 10


def test_a_file_a_mapping_and_a_flag_agree(tmp_path):
    file = tmp_path / "my mix=é.YAML"
    file.write_bytes("\ufeffForward: 60%\r\nturn_left: 40\r\nturn_right: 0\r\n".encode())
    for mix in (file, {"forward": 3, "turn_left": 2}, " forward = 0.6, TURN_LEFT=0.4"):
        assert load_composition(mix).counts(1000) == {"forward": 600, "turn_left": 400}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("forward=-1", "forward: expected a weight"),
        ("forward=nan", "forward: expected a weight"),
        ("forward=1e300", "forward: expected a weight"),
        ("forward=0", "above 0"),
        ("forward=1,Forward=2", "given twice"),
        ("forward=1,turn_left", "expected maneuver=weight"),
        ("16", "Unknown composition"),
        ("absent.yaml", "no such file"),
    ],
)
def test_a_bad_composition_is_refused(text, cause):
    with pytest.raises(UserError, match=cause):
        load_composition(text)


def test_a_misspelt_maneuver_gets_the_nearest_name():
    with pytest.raises(UserError, match="Did you mean 'turn_left'"):
        load_composition("turn_lfet=1").spelt_as(MANEUVERS)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(st.floats(0.01, 100), st.integers(0, 5000)), min_size=1, max_size=10))
def test_the_largest_size_fits_and_one_more_does_not(maneuvers):
    mix = load_composition({f"m{i}": weight for i, (weight, _) in enumerate(maneuvers)})
    available = {f"m{i}": frames for i, (_, frames) in enumerate(maneuvers)}
    size = mix.largest_size(available)
    counts = mix.counts(size)
    assert sum(counts.values()) == size
    assert all(abs(counts[name] - share * size) < 1 for name, share in mix.shares.items())
    assert all(counts[name] <= available[name] for name in counts)
    assert any(share * (size + 1) > available[name] for name, share in mix.shares.items())
