"""The scenario editor."""

import pytest

import orbital_desktop as od
from orbital_desktop.engine.scenario_file import shipped_scenarios
from orbital_desktop.ui import scenario_fields


@pytest.fixture
def editor(user):
    user.open("scenario_01")
    user.press("edit")
    return user.views.editor


@pytest.mark.parametrize("name", shipped_scenarios())
def test_the_fields_hold_everything_that_decides_a_flight(name):
    scenario = od.load_scenario(name)
    assert (
        scenario_fields.scenario_of(scenario_fields.texts_of(scenario), od.Scenario()) == scenario
    )
    physical = {
        k: v for k, v in scenario.tables().items() if k not in ("episodes", "models", "terms")
    }
    physical["scenario.gravity"] = physical["scenario"].pop("gravity")
    keys = {f"{table}.{key}" for table, values in physical.items() for key in values}
    assert keys - {entry.key for entry in scenario_fields.ENTRIES} == {"numerics.method"}


def test_a_change_is_flown_undone_redone_and_saved(user, editor, single, tmp_path):
    user.type(editor.inputs["study.sigma"], "0")
    calm = single.changed({"study.sigma": 0.0})
    user.until(lambda: user.session.track)
    assert user.session.track.flight.checksum == od.simulate(calm, 0, 1).checksum
    user.press("undo")
    assert user.session.scenario == single and editor.inputs["study.sigma"].text() == "0.03"
    user.press("redo")
    user.key("Ctrl+S")
    user.name_file(tmp_path / "calm")
    assert od.load_scenario(tmp_path / "calm.toml") == calm and not editor.unsaved


@pytest.mark.parametrize(
    ("field", "text", "beside", "says"),
    [
        ("study.a", "0,2", "study.a", "a number"),
        ("scenario.gravity.masses[0]", "-1", "scenario.gravity.masses", "greater than 0"),
        ("scenario.radial_limits[0]", "3", "scenario.radial_limits", "inner below outer"),
        ("study.horizon", "1e9", "forcing.grid_step", "over the limit"),
    ],
)
def test_an_error_stands_beside_its_field(user, editor, single, field, text, beside, says):
    user.type(editor.inputs[field], text)
    assert editor.errors[beside].isVisible() and says in editor.errors[beside].text()
    assert user.session.scenario == single and "Not applied" in editor.status.text()
    user.press("undo")
    assert not editor.errors[beside].isVisible()


def test_a_single_attractor_becomes_a_binary(user, editor):
    assert not editor.inputs["scenario.gravity.masses[1]"].isVisible()
    user.choose(editor.kind, "Binary")
    user.type(editor.inputs["scenario.gravity.masses[1]"], "0.1")
    assert user.session.scenario.gravity.masses == (1.0, 0.1)
    assert "body_2" in user.views.flight.forces.switches


def test_own_terms_are_checked_and_get_arrows(user, editor):
    user.open("oblate_planet")
    (term,) = user.session.scenario.terms
    user.type(editor.inputs["terms[0].ax"], "__import__('os')")
    assert editor.errors["terms[0].ax"].isVisible() and user.session.scenario.terms == (term,)
    user.press("undo")
    user.type(editor.inputs["terms[0].name"], "<b>&J2")
    user.settle()
    forces = user.views.flight.forces
    assert forces.switches["<b>&J2"].text() == "<b>&&J2" and any(forces.values.readings()["<b>&J2"])
    user.click(editor.removers[0])
    assert user.session.scenario.terms == () and "<b>&J2" not in forces.switches
    user.type(editor.inputs["study.a"], "wrong, so that nothing compiles")
    user.click(editor.add_term)
    assert editor.inputs["terms[0].name"].text() == "term_1"


def test_edits_are_not_lost_by_opening_or_closing(user, editor):
    user.type(editor.inputs["study.a"], "0.3")
    user.open("scenario_02")
    user.press("undo")
    assert (user.session.scenario.id, user.session.scenario.study.a) == ("scenario_01", 0.3)
    user.key("Ctrl+Q")
    user.answer("Cancel")
    assert user.window.isVisible()
    user.key("Ctrl+Q")
    user.answer("Discard")
    user.until(lambda: not user.window.isVisible())
