import pytest

import orbital_desktop as od


@pytest.fixture(scope="session")
def kepler():
    """Makes a scenario of one unit mass, with no limits and no extra terms."""
    quiet = {"study.a": 0, "study.sigma": 0, "physics.rotating_amplitude": 0}
    bare = od.load_scenario("scenario_01").changed(quiet | {"scenario.radial_limits": [0, 0]})
    return lambda changes=None: bare.changed(changes or {})


@pytest.fixture(params=["compiled", "scipy"])
def fly(request):
    """`simulate` on each solver."""
    method = {"refinement": {"method": "DOP853"}} if request.param == "scipy" else {}
    return lambda scenario, vx, vy, **experiment: od.simulate(scenario, vx, vy, experiment | method)
