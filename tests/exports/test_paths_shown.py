import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import orbital_desktop as od
from orbital_desktop.engine.boundaries import body_positions
from orbital_desktop.engine.conditions import base_conditions
from orbital_desktop.engine.field import Field
from orbital_desktop.engine.forcing import forcing_table
from orbital_desktop.exports import palette, paths_shown
from orbital_desktop.exports.page import telling_samples


@given(st.integers(1, 5_000_000))
def test_thinning_keeps_both_ends_and_at_most_the_limit(count):
    kept = paths_shown.kept_samples(count)
    assert (kept[0], kept[-1], len(kept)) == (0, count - 1, min(count, 10_000))
    assert (np.diff(kept) > 0).all()


@given(st.integers(1, 400), st.integers(2, 400), st.sampled_from([0.0, 1e-200, 1.0, 1e200]))
def test_a_pages_thinning_keeps_both_ends_and_at_most_its_share(count, most, scale):
    kept = telling_samples(scale * np.random.default_rng(count).normal(size=(count, 4)), most)
    assert (kept[0], kept[-1]) == (0, count - 1)
    assert len(kept) <= most
    assert (np.diff(kept) > 0).all()


def test_the_bodies_rest_in_the_co_rotating_frame(binary):
    scenario, times = binary.changed({"scenario.gravity.phase": 0.7}), np.linspace(0, 9, 20)
    places = paths_shown.frame_of(scenario, True).turn(
        times, body_positions(scenario.gravity, times)
    )
    assert places[0] == pytest.approx(np.tile([-0.2, 0], (20, 1)))
    assert places[1] == pytest.approx(np.tile([0.6, 0], (20, 1)))


def test_with_one_body_the_rotating_term_rests_in_the_co_rotating_frame(single):
    frame, times = paths_shown.frame_of(single, True), np.linspace(0, 9, 20)
    field = Field(single, base_conditions(single), forcing_table(single))
    term = field.at(times, *frame.turn_back(times, np.array([1.0, 2.0])).T)["rotating"]
    assert frame.turn(times, term) == pytest.approx(np.tile([0.02, -0.04], (20, 1)))


def test_a_co_rotating_velocity_is_the_rate_of_its_position(binary):
    flight = od.simulate(binary, 0.0, -1.2, {"interval": [0, 4]})
    times, states = paths_shown.shown_path(flight, paths_shown.frame_of(binary, True))
    rates = np.gradient(states[:, :2], times, axis=0)
    assert rates[1:-1] == pytest.approx(states[1:-1, 2:], abs=5e-3)


def test_nothing_moves_before_the_launch_or_after_the_end():
    times, states = np.array([1.0, 2.0, 4.0]), np.array([[0.0], [10.0], [30.0]])
    found = [paths_shown.state_at(times, states, time)[0] for time in (0, 1, 3, 4, 9)]
    assert found == [0, 0, 20, 30, 30]


def test_extents_hold_the_paths_and_the_limits(binary):
    fitted = paths_shown.fit_paths(binary, [np.array([[5.0, 1.0], [np.inf, 0.0]])])
    assert fitted.left < -0.635 and 5 < fitted.right < 6 and 1 < fitted.top < 2
    loop = np.array([[0.5, -0.1], [0.7, 0.1]])
    assert paths_shown.fit_paths(binary, [loop], paths_shown.frame_of(binary, True)).left > 0.4
    assert 4 < paths_shown.whole_region(binary, base_conditions(binary)).top < 5
    free = binary.changed({"scenario.radial_limits": [0, 0]})
    assert paths_shown.whole_region(free, base_conditions(free)).right > 2


def test_every_term_and_outcome_has_its_own_colour(odd_run):
    scenario = odd_run.scenario
    layers = palette.layers(scenario)
    names = Field(scenario, base_conditions(scenario), odd_run.forcing).at(0.0, 1.0, 0.0)
    assert {layer.name for layer in layers} == set(names) - {"central"}
    assert len({layer.colour for layer in layers}) == len(layers)
    assert len({palette.OUTCOME_COLOURS[outcome] for outcome in od.Outcome}) == len(od.Outcome)
