"""The offline page, in headless Chromium with its network off."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright
from support import program

import orbital_desktop as od
from orbital_desktop import exports
from orbital_desktop.engine.field import Field
from orbital_desktop.exports import page as offline
from orbital_desktop.exports import palette
from orbital_desktop.exports.paths_shown import frame_of, state_at

QUIET = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]


@pytest.fixture(scope="module")
def browser():
    chromium = program("chromium", "chromium-browser", "google-chrome")
    expect.set_options(timeout=30_000)
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a run's page. It must request nothing but itself, and raise no error."""
    context = browser.new_context(offline=True, viewport={"width": 1000, "height": 700})
    page, path, requests, faults = context.new_page(), tmp_path / "page.html", [], []
    page.on("request", lambda request: requests.append(request.url))
    for event in "pageerror", "console", "dialog":
        page.on(event, lambda fault: faults.append(str(fault)))

    def open_page(run, *observations, **options):
        page.goto(exports.export(run, path, observations or None, **options).as_uri())
        return page

    yield open_page
    context.close()
    assert (requests, faults) == ([path.as_uri()], [])


def numbers(locator):
    return [float(text) for text in re.findall(r"-?\d[\d.]*(?:e[-+]\d+)?", locator.inner_text())]


def clock(page):
    return numbers(page.locator("#clock"))[0]


def picture(page):
    return page.evaluate("document.getElementById('orbit').toDataURL()")


def test_it_plays_pauses_and_rests_at_the_end(visit, known_run):
    page, best = visit(known_run), known_run.best.flight
    expect(page.locator("#caption")).to_contain_text("Observation 2 (best)")
    at_launch = picture(page)
    page.keyboard.press("Space")
    expect(page.locator("#clock")).not_to_have_text("t = 0")
    page.get_by_role("button", name="Pause").click()
    paused = clock(page)
    page.wait_for_timeout(100)
    assert clock(page) == paused
    assert picture(page) != at_launch

    page.locator("#time").fill("995")
    page.get_by_role("button", name="Play").click()
    expect(page.locator("#clock")).to_have_text(f"t = {best.end_time:.5g}")
    expect(page.locator("#play")).to_have_text("Play")
    assert numbers(page.locator("#position")) == pytest.approx(best.final_state[:2], rel=1e-3)
    assert numbers(page.locator("#recurrence")) == pytest.approx([best.score], rel=1e-4)


def test_the_mouse_and_the_keys_scrub(visit, known_run):
    page, end = visit(known_run), known_run.best.flight.end_time
    box = page.locator("#time").bounding_box()
    page.mouse.move(box["x"] + 8, box["y"] + box["height"] / 2)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, steps=3)
    page.mouse.up()
    middle = clock(page)
    assert middle == pytest.approx(end / 2, rel=0.03)
    page.keyboard.press("ArrowRight")
    assert clock(page) == pytest.approx(middle + end / 200, rel=1e-3)
    page.keyboard.press("Home")
    assert clock(page) == 0


@pytest.mark.parametrize(("number", "rotating"), [(2, False), (4, False), (6, True), (7, True)])
def test_the_readouts_are_the_flights_own_equation(visit, known_run, number, rotating):
    page, flight = visit(known_run, rotating=rotating), known_run.flight(number)
    page.select_option("#observation", index=number - 1)
    page.select_option("#magnification", "30")
    page.locator("#time").fill("370")
    time = flight.times[0] + 0.37 * (flight.end_time - flight.times[0])
    scenario, state = known_run.scenario, state_at(flight.times, flight.states, time)
    frame = frame_of(scenario, rotating)
    shown = numbers(page.locator("#position")) + numbers(page.locator("#velocity"))
    assert shown == pytest.approx(frame.states(time, state), abs=2e-3)
    terms = Field(scenario, flight.conditions, known_run.forcing).at(time, *state[:2])
    for layer in palette.layers(scenario):
        readout = page.locator("#layers label", has_text=layer.label).locator("output")
        assert numbers(readout) == pytest.approx(frame.turn(time, terms[layer.name]), 2e-3, 2e-5)


def test_each_layer_toggles_and_the_small_ones_magnify(visit, known_run):
    page = visit(known_run)
    page.locator("#time").fill("370")
    page.get_by_role("checkbox", name="Total field").uncheck()
    pictures = [picture(page)]
    for layer in palette.layers(known_run.scenario):
        page.get_by_role("checkbox", name=layer.label).check()
        pictures.append(picture(page))
        page.get_by_role("checkbox", name=layer.label).uncheck()
    assert picture(page) == pictures[0]
    page.get_by_role("checkbox", name="Random push").check()
    page.select_option("#magnification", "10")
    assert len({*pictures, picture(page)}) == 8


def test_the_view_zooms_pans_and_fits_again(visit, known_run):
    page = visit(known_run)
    pictures = [picture(page)]
    page.mouse.move(300, 300)
    page.mouse.wheel(0, -100)
    page.wait_for_function("view.extent.left !== fitPath().left")
    pictures.append(picture(page))
    page.mouse.down()
    page.mouse.move(350, 320)
    page.mouse.up()
    pictures.append(picture(page))
    page.get_by_role("button", name="Whole region").click()
    assert len({*pictures, picture(page)}) == 4
    page.get_by_role("button", name="Fit path").click()
    assert picture(page) == pictures[0]


def test_a_subset_is_chosen_by_buttons_the_history_and_the_tour(visit, known_run):
    page = visit(known_run, 1, 4, 6)
    caption = page.locator("#caption")
    expect(page.locator("#observation option")).to_have_count(3)
    expect(page.get_by_role("button", name="Best")).to_be_disabled()
    page.get_by_role("button", name="Next").click()
    expect(caption).to_contain_text("without modulation")
    page.locator("#history").click(position={"x": 64, "y": 85})
    expect(caption).to_contain_text("Observation 1:")
    page.check("#tour")
    page.locator("#time").fill("995")
    page.get_by_role("button", name="Play").click()
    expect(caption).not_to_contain_text("Observation 1:")


def test_names_stay_text(visit, odd_run):
    page = visit(odd_run)
    assert page.locator("h1").text_content() == odd_run.scenario.name
    expect(page.locator("#layers")).to_contain_text(odd_run.scenario.terms[0].name)
    expect(page.locator("img, b")).to_have_count(0)


def test_an_empty_run_says_so(visit, record, single):
    expect(visit(record(single, [])).locator("#caption")).to_contain_text("saved no flight")


def test_a_flight_that_ends_at_its_launch_is_shown(visit, record, single):
    scenario = single.changed({"scenario.initial_position": [3e5, 0.0]})
    page = visit(record(scenario, [od.simulate(scenario, 0.0, 0.0)]))
    page.get_by_role("button", name="Play").click()
    assert numbers(page.locator("#position")) == [3e5, 0]


def test_a_crowded_page_stays_small_and_near_the_true_paths(
    visit, known_run, tmp_path, monkeypatch
):
    monkeypatch.setattr(offline, "STATES", 1500)
    page, flight = visit(known_run), known_run.flight(3)
    assert (tmp_path / "page.html").stat().st_size < 200_000
    page.select_option("#observation", index=2)
    assert numbers(page.locator("#sampling"))[0] < len(flight.times) / 5
    states = page.evaluate(
        "times => times.map(t => stateAt(view.flight, t))", flight.times.tolist()
    )
    assert np.abs(states - flight.states)[:, :2].max() < 1e-3
