import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import orbital_desktop as od
from orbital_desktop.engine import lifetime, survival
from orbital_desktop.engine.conditions import base_conditions
from orbital_desktop.engine.flight import Outcome


def reseeded(scenario, offset):
    return scenario.changed({"forcing.seed": scenario.forcing.seed + offset})


def assert_single_flights(scenario, ensemble, experiment=None):
    for member, launch in enumerate(ensemble.velocities):
        alone = od.simulate(reseeded(scenario, member), *launch, experiment)
        together = ensemble.end_time[member], ensemble.score[member], ensemble.outcome[member]
        assert (alone.end_time, alone.score, alone.outcome) == together


@pytest.mark.parametrize(
    ("name", "launch", "options"),
    [
        ("single", (0.0, 1.0), {}),
        ("calm", (0.0, 1.0), {"spread": 0.02}),
        ("binary", (0.10330396, -1.19999604), {}),
        ("calm", (0.0, 1.0), {"experiment": {"interval": [7.03, 120.01]}}),
    ],
)
def test_members_are_single_flights_to_the_bit(request, name, launch, options):
    scenario = request.getfixturevalue(name)
    ensemble = od.ensemble(scenario, *launch, 100, **options)
    assert ensemble.seeds.tolist() == [scenario.forcing.seed + n for n in range(100)]
    assert len(set(ensemble.end_time)) > 10
    assert_single_flights(scenario, ensemble, options.get("experiment"))


def test_members_depend_neither_on_threads_nor_on_their_number(calm):
    many = od.ensemble(calm, 0, 1, 1100, spread=0.01, threads=3)
    few = od.ensemble(calm, np.float32(0), 1, np.int64(70), spread=0.01, threads=1)
    assert many.rows()[:70].tobytes() == few.rows().tobytes()
    assert np.std(many.velocities - (0, 1), axis=0) == pytest.approx([0.01, 0.01], rel=0.1)


def test_survivors_are_censored(calm):
    ensemble = od.ensemble(calm, 0, 1, 200)
    survivors = ensemble.outcome_counts()["horizon_reached"]
    assert 20 < survivors < 180
    assert ensemble.survival == pytest.approx(survivors / 200)
    assert (ensemble.curve.times[-1], ensemble.curve.alive[-1]) == (calm.horizon, survivors)
    band = stats.binomtest(survivors, 200).proportion_ci(method="wilson")
    assert (ensemble.curve.low[-1], ensemble.curve.high[-1]) == pytest.approx(band)
    assert "at least" in ensemble.describe()["Lifetime"]


@given(st.lists(st.tuples(st.integers(0, 12), st.sampled_from(Outcome)), min_size=1, max_size=40))
def test_the_curve_is_scipys_kaplan_meier(endings):
    times = np.array([float(time) for time, _ in endings])
    codes = np.array([outcome.code for _, outcome in endings], np.uint8)
    censored = [o in ("horizon_reached", "runaway_guard", "solver_error") for _, o in endings]
    curve = survival.survival_curve(0.0, times, codes)
    reference = stats.ecdf(stats.CensoredData.right_censored(times, censored)).sf
    assert curve.survival == pytest.approx(reference.evaluate(curve.times))
    assert ((curve.low <= curve.survival) & (curve.survival <= curve.high)).all()
    assert (curve.high > curve.low).all()


@pytest.mark.parametrize("count", [400, 40_000])
def test_the_bootstrap_interval_has_the_standard_errors_width(count):
    values = np.random.default_rng(1).exponential(3.0, count)
    low, high = survival.mean_interval(values)
    assert low < values.mean() < high
    assert high - low == pytest.approx(2 * 1.96 * stats.sem(values), rel=0.08)


def test_a_thinned_curve_keeps_its_ends_and_its_values(flown):
    thin = flown.curve.thinned(20)
    assert len(thin.times) <= 20
    assert thin.times[[0, -1]].tolist() == flown.curve.times[[0, -1]].tolist()
    assert thin.survival == pytest.approx([np.mean(flown.end_time > t) for t in thin.times])


def test_larger_launch_errors_are_forgiven_less(calm):
    bands = od.ensemble(calm, 0, 1, 400, spread=0.15).error_bands()
    assert sum(band.flights for band in bands) == 400
    assert bands[0].mean_lifetime > 2 * bands[-1].mean_lifetime


def test_a_start_on_a_boundary_and_unsolved_flights(single):
    at_once = od.ensemble(single.changed({"scenario.radial_limits": [1.0, 2.0]}), 0, 1, 5)
    assert (at_once.survival, at_once.mean_lifetime, at_once.median_lifetime) == (0, 0, 0)
    falling = single.changed({"scenario.radial_limits": [0.0, 2.0]})
    unsolved = od.ensemble(falling, 0, 0, 2, experiment={"terms": _GRAVITY_ALONE})
    assert unsolved.outcome_counts() == {"solver_error": 2}
    assert (unsolved.survival, unsolved.mean_lifetime, unsolved.mean_score) == (None,) * 3


_GRAVITY_ALONE = {"modulation": False, "rotating": False, "forcing": False}


@pytest.mark.parametrize(
    ("options", "key"),
    [
        ({"forcings": 0}, "forcings"),
        ({"forcings": 10**12}, "forcings"),
        ({"forcings": 2.5}, "forcings"),
        ({"spread": -1}, "spread"),
        ({"spread": float("nan")}, "spread"),
        ({"guard": 1e12}, "guard"),
        ({"guard": float("nan")}, "guard"),
        ({"threads": 0}, "threads"),
        ({"experiment": {"refinement": {"method": "RK45"}}}, "method"),
    ],
)
def test_bad_options_are_named(single, options, key):
    with pytest.raises(od.InputError, match=key):
        od.ensemble(single, 0, 1, **options)


def test_stopping(single):
    stop = threading.Event()
    with pytest.raises(od.Cancelled):
        od.ensemble(single, 0, 1, 10**6, progress=lambda _: stop.set(), stop=stop)


def test_a_map_averages_each_launchs_ensemble(calm):
    launches = np.column_stack([np.zeros(60), np.linspace(0.85, 1.15, 60)])
    found = od.ensemble_map(calm, launches, 12, threads=2)
    for index in (0, 30, 59):
        own = od.ensemble(calm, *launches[index], 12)
        cell = found.survival[index], found.mean_score[index], found.mean_lifetime[index]
        assert cell == pytest.approx((own.survival, own.mean_score, own.mean_lifetime))
    assert 0 < found.survival[30] < 1
    assert (od.ensemble_map(calm, launches, 12, threads=1).mean_score == found.mean_score).all()
    assert len(od.ensemble_map(calm, [], 3).survival) == 0


def test_until_exit_is_the_flight_of_a_long_horizon(calm):
    ensemble, long = od.ensemble(calm, 0, 1, 30, until_exit=True), {"study.horizon": 5000.0}
    assert ensemble.end_time.max() > 2 * calm.horizon
    assert_single_flights(calm.changed(long), ensemble)
    longest = reseeded(calm, int(ensemble.end_time.argmax()))
    flight = od.simulate_until_exit(longest, 0, 1)
    assert flight.checksum == od.simulate(longest.changed(long), 0, 1).checksum


def test_the_guard_is_reported_and_the_path_is_thinned(single, unperturbed):
    kepler = single.changed(unperturbed)
    flight = od.simulate_until_exit(kepler, 0, 1)
    assert (flight.outcome, flight.end_time) == ("runaway_guard", 100 * kepler.horizon)
    assert flight.stride > 1
    assert len(flight.times) <= lifetime.PATH_SAMPLES
    assert flight.times[-1] == flight.end_time
    assert flight.score == pytest.approx(flight.end_time - 2 * np.pi, rel=1e-6)
    ensemble = od.ensemble(kepler, 0, 1, 3, guard=300)
    assert (ensemble.outcome_counts(), ensemble.survival) == ({"runaway_guard": 3}, 1)


def test_the_default_guard_is_never_before_the_horizon(single):
    for changes in (
        {"study.horizon": 0.01},
        {"study.horizon": 200_000.0, "numerics.sample_step": 1.0},
        {"numerics.max_step": 3e-5},
        {"numerics.sample_step": 3e-5},
    ):
        scenario = single.changed(changes)
        assert lifetime.runaway_guard(scenario, base_conditions(scenario)) >= scenario.horizon
