import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from collect.shortage import check_fills
from recordings.mix import draw_sample, frames_to_record
from recordings.store import frames_by_maneuver
from scenarios.camera import Camera
from scenarios.compositions import Composition, load_composition
from steerlab_common.errors import UserError


def split(sample):
    return sample[sample.split == "train"], sample[sample.split == "validation"]


@pytest.fixture(scope="module")
def scarce(describe):
    """As in the reference study, where one maneuver has only 1,547 frames."""
    episodes = describe("recuperations_turn_right_departure", [91] * 17)
    for maneuver in set(load_composition(10).weights) - {episodes[0].info.maneuver}:
        episodes += describe(maneuver, [100] * 60)
    return episodes


def test_a_scarce_maneuver_gives_up_validation_and_says_so(scarce, caplog):
    train, validation = split(draw_sample(scarce, load_composition(10), 15_000, 0))
    assert train.maneuver.value_counts().to_dict() == load_composition(10).counts(15_000)
    assert len(validation) == 1350
    assert "recuperations_turn_right_departure" not in set(validation.maneuver)
    (message,) = caplog.messages
    assert message.startswith("recuperations_turn_right_departure is scarce")


def test_no_size_takes_the_largest(scarce):
    assert len(split(draw_sample(scarce, load_composition(10), None, 0))[0]) == 15_470


def test_a_shortage_names_the_maneuver_the_largest_size_and_the_cure(scarce):
    with pytest.raises(UserError) as error:
        check_fills(scarce, load_composition(10), 15_471)
    assert str(error.value).splitlines() == [
        "The data has too few frames for composition 10 at size 15,471: "
        "recuperations_turn_right_departure has 1,547 of 1,548. "
        "The largest possible size is 15470. To record what is missing:",
        "  steerlab collect --town Town01 --composition 10 --size 15471 --weather ClearNoon",
    ]


def test_the_cure_repeats_the_conditions_of_the_data(describe):
    flags = {"maps": "my maps", "driver": "models/first"}
    same = {"camera": Camera(width=80, height=60), "side_cameras": True, "seed": 3}
    episodes = describe("dagger", [100], settings={"flags": flags}, **same)
    with pytest.raises(UserError) as error:
        check_fills(episodes, load_composition("dagger=1,forward=3"), 800)
    rest = "--weather ClearNoon --camera 80x60 --side-cameras --maps 'my maps' --seed 3"
    assert str(error.value).splitlines()[1:] == [
        f"  steerlab collect --town Town01 --driver models/first --frames 250 {rest}",
        f"  steerlab collect --town Town01 --maneuver forward --frames 750 {rest}",
    ]


def test_a_composition_may_name_an_imported_maneuver(tmp_path, store):
    episodes = [store(tmp_path, "a", 200, "Curva", settings={"imported_from": "run/data.csv"})]
    assert set(draw_sample(episodes, load_composition("curva=1"), 100, 0).maneuver) == {"Curva"}
    with pytest.raises(UserError, match="Did you mean 'Curva'"):
        draw_sample(episodes, load_composition("curvas=1"), 100, 0)
    with pytest.raises(UserError, match="Import more Curva frames"):
        check_fills(episodes, load_composition("Curva=1").spelt_as(["Curva"]), 201)
    with pytest.raises(UserError, match="Curva has 200 of 201"):
        draw_sample(episodes, load_composition("curva=1"), 201, 0)


def test_the_cure_names_the_file_of_a_users_maneuver_and_the_weights_of_a_named_mix(describe):
    episodes = describe("zigzag", [100], settings={"flags": {"maneuver": "my own.yaml"}})
    with pytest.raises(UserError, match=r"--maneuver 'my own\.yaml' --frames 250"):
        check_fills(episodes, load_composition("zigzag=1"), 200)
    with pytest.raises(UserError, match="--composition forward=3,turn_left=1 --size 200"):
        check_fills(episodes, Composition("10", {"forward": 3, "turn_left": 1}), 200)


def test_the_defaults_keep_the_recorded_shares_and_still_validate(describe):
    episodes = describe("forward", [100] * 33) + describe("turn_left", [100] * 11)
    train, validation = split(draw_sample(episodes, None, None, 0))
    assert train.maneuver.value_counts().to_dict() == {"forward": 3000, "turn_left": 1000}
    assert validation.maneuver.value_counts().to_dict() == {"forward": 300, "turn_left": 100}


@pytest.mark.parametrize("size", [8, 40, 1200])
def test_a_sample_is_spread_over_episodes_towns_and_weathers(describe, size):
    scenes = [(town, weather) for town in ("A", "B") for weather in ("Clear", "Rain")]
    episodes = [e for scene in scenes for e in describe("forward", [120] * 11, *scene)]
    train, validation = split(draw_sample(episodes, None, size, 1))
    assert train.episode.nunique() == min(size, 44 - validation.episode.nunique())
    by_scene = train.episode.str.rpartition("-")[0].value_counts()
    assert len(by_scene) == 4
    assert by_scene.max() - by_scene.min() <= 1
    for _, frames in train.groupby("episode").frame:
        assert set(np.diff(frames)) <= {120 // len(frames), -(-120 // len(frames))}


def test_a_weather_with_one_episode_stays_in_training(describe):
    episodes = describe("forward", [100] * 2) + describe("forward", [100], weather="Rain")
    for seed in range(8):
        assert "Town01-forward-Rain-0" in set(
            split(draw_sample(episodes, None, 50, seed))[0].episode
        )


def test_the_seed_alone_redraws_the_sample(scarce):
    first, again, other = (
        draw_sample(episodes, None, 500, seed)
        for episodes, seed in ((scarce, 0), (scarce[::-1], 0), (scarce, 1))
    )
    assert first.equals(again)
    assert len(first.merge(other)) < 50


def test_what_collect_records_fills_the_mix_with_validation(describe):
    mix = load_composition(10)
    frames = frames_to_record(mix, 2000, surplus=4)
    assert frames["forward"] == 600 * 4 * 11 // 10
    episodes = [e for name, n in frames.items() for e in describe(name, [110] * (n // 110))]
    assert [len(part) for part in split(draw_sample(episodes, mix, 2000, 0))] == [2000, 200]


LENGTHS = st.lists(st.integers(1, 60), min_size=1, max_size=12)


@settings(derandomize=True, deadline=None, max_examples=80)
@given(st.lists(st.tuples(st.integers(1, 9), LENGTHS), min_size=1, max_size=3), st.data())
def test_any_sample_is_exact_distinct_and_apart_from_validation(describe, maneuvers, data):
    margins = data.draw(st.tuples(st.integers(0, 15), st.integers(0, 15)))
    episodes = [
        e for i, m in enumerate(maneuvers) for e in describe(f"m{i}", m[1], margins=margins)
    ]
    mix = load_composition({f"m{i}": weight for i, (weight, _) in enumerate(maneuvers)})
    largest = mix.largest_size(frames_by_maneuver(episodes))
    size = data.draw(st.none() | st.just(largest) | st.integers(1, largest))
    sample = draw_sample(episodes, mix, size, data.draw(st.integers(0, 99)))
    train, validation = split(sample)
    lengths = {episode.info.name: episode.info.frames for episode in episodes}
    counts = mix.counts(size or len(train))
    assert train.maneuver.value_counts().to_dict() == {k: n for k, n in counts.items() if n}
    assert 2 * len(train) >= (size or largest)
    assert not sample.duplicated(["episode", "frame"]).any()
    assert not set(train.episode) & set(validation.episode)
    assert all(0 <= row.frame < lengths[row.episode] for row in train.itertuples())
    assert all(
        margins[0] <= r.frame < lengths[r.episode] - margins[1] for r in validation.itertuples()
    )
