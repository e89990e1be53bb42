"""Figures and CSV of ensembles, saved maps, Poincare sections and zero-velocity curves."""

import shutil
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from orbital_desktop import exports, paths
from orbital_desktop.baseline import Baseline, find_baseline
from orbital_desktop.engine.conditions import base_conditions
from orbital_desktop.engine.ensemble import Ensemble
from orbital_desktop.engine.flight import Flight
from orbital_desktop.engine.forcing import draw_tables
from orbital_desktop.engine.scenario import Scenario
from orbital_desktop.engine.structure import poincare_section
from orbital_desktop.engine.survey_map import SurveyMap
from orbital_desktop.errors import InputError, wrong
from orbital_desktop.exports import FIGURES, checked_output, subject, tables
from orbital_desktop.exports.task import Progress, Task
from orbital_desktop.schema import nearest
from orbital_desktop.storage import hdf5, results

FORMATS = ("h5", "csv", *FIGURES)
AVERAGE_LABELS = {
    "survival": "Chance of reaching the horizon",
    "mean_score": "Mean recurrence score S",
    "mean_lifetime": "Mean lifetime",
}
_UNWATCHED = Task()
_FLIGHT_FORMATS = {
    "orbit": exports.FORMATS,
    "time": ("csv", *FIGURES),
    "section": ("csv", *FIGURES),
    "zero-velocity": FIGURES,
}


def _chosen(key: str, value: str | None, known: Sequence[str]) -> str:
    """The first is the default."""
    if value is not None and value not in known:
        raise wrong(key, f"this file has no {value[:40]!r}; {nearest(value, list(known))}")
    return value or known[0]


def export_file(
    source: Path,
    path: Path,
    *,
    layer: str | None = None,
    replace: bool = False,
    progress: Progress | None = None,
    stop: threading.Event | None = None,
) -> Path:
    """Export a saved map, ensemble or flight. `layer` chooses what of it is shown."""
    kind, task = hdf5.kind_of(source), Task(progress, stop)
    path, form = checked_output(
        path, exports.FORMATS if kind == results.FLIGHT else FORMATS, replace
    )
    readers = {results.FLIGHT: results.open_flight, results.ENSEMBLE: results.open_ensemble}
    saved = readers.get(kind, results.open_map)(source)
    if form == "h5":
        with paths.whole_file(path, replace=replace) as partial:
            shutil.copyfile(source, partial)
        return path
    if isinstance(saved, tuple):
        return export_flight(saved[0], saved[1], path, layer or "orbit", replace=replace, task=task)
    assert isinstance(saved, Ensemble | SurveyMap)
    scenario = saved.job.scenario
    origin = subject.origin(scenario, results.read_header(source).provenance)
    if isinstance(saved, SurveyMap):
        return _export_map(saved, path, layer, origin, replace, task)
    baseline = None if form == "csv" else find_baseline(scenario, None, [source.parent, Path()])
    return export_ensemble(saved, path, baseline, layer, origin=origin, replace=replace, task=task)


def _export_map(
    saved: SurveyMap, path: Path, layer: str | None, origin: str, replace: bool, task: Task
) -> Path:
    job, survey = saved.job, saved.survey()
    names = [name.replace("end_time", "lifetime") for name in saved.layers]
    layer = _chosen("layer", layer and layer.replace("-", "_"), names)
    if path.suffix.lower() == ".csv":
        extra = {name: saved.layers[name].reshape(-1) for name in names[3:]}
        tables.write_survey(survey, extra, path, replace, task)
        return path
    averaged = layer in AVERAGE_LABELS
    return exports.export_map(
        job.scenario,
        survey,
        (job.size, job.size),
        path,
        layer="score" if averaged else layer,
        values=saved.layers[layer].reshape(-1) if averaged else None,
        label=f"{AVERAGE_LABELS[layer]}, over {job.forcings:,} forcings" if averaged else None,
        origin=f"{origin}\n{job.conditions.describe(base_conditions(job.scenario))}",
        replace=replace,
        progress=task.progress,
        stop=task.stop,
    )


def export_ensemble(
    ensemble: Ensemble,
    path: Path,
    baseline: Baseline | None = None,
    layer: str | None = None,
    *,
    origin: str | None = None,
    replace: bool = False,
    task: Task = _UNWATCHED,
) -> Path:
    """A CSV lists the "members", or with the layer "survival" the steps of the curve."""
    path, form = checked_output(path, FORMATS, replace)
    layer = _chosen("layer", layer, ("members", "survival"))
    if form == "h5":
        results.save_ensemble(ensemble, path, replace=replace)
    elif form == "csv" and layer == "members":
        seeds: Any = ensemble.seeds
        tables.write_survey(ensemble, {"seed": seeds}, path, replace, task)
    elif form == "csv":
        steps = zip(*(column.tolist() for column in ensemble.curve), strict=True)
        header = "time", *ensemble.curve._fields[1:]
        tables.write_csv(path, header, steps, replace=replace, stop=task.stop)
    else:
        from orbital_desktop.exports import robustness_plots

        origin = origin or subject.origin(ensemble.job.scenario)
        robustness_plots.write_ensemble(ensemble, baseline, path, origin, replace, task)
    return path


def checked_flight_output(scenario: Scenario, path: Path, plot: str, replace: bool = False) -> Path:
    if plot not in _FLIGHT_FORMATS:
        raise wrong("plot", f"{plot[:40]!r} is unknown; {nearest(plot, list(_FLIGHT_FORMATS))}")
    if plot == "zero-velocity" and scenario.gravity.kind == "single":
        raise InputError(f"plot: zero-velocity curves need a binary; {scenario.id} has one body.")
    return checked_output(path, _FLIGHT_FORMATS[plot], replace)[0]


def export_flight(
    scenario: Scenario,
    flight: Flight,
    path: Path,
    plot: str = "orbit",
    *,
    replace: bool = False,
    task: Task = _UNWATCHED,
) -> Path:
    """One flight under the scenario's own forcing, which may have outlasted the horizon."""
    path = checked_flight_output(scenario, path, plot, replace)
    if plot == "section":
        return export_section(scenario, [flight], path, replace=replace, task=task)
    if plot == "zero-velocity":
        return export_zero_velocity(scenario, flight, path, replace=replace, task=task)
    if path.suffix.lower() == ".h5":
        results.save_flight(scenario, flight, path, replace=replace)
        return path
    end = max(flight.end_time, scenario.horizon)
    forcing = draw_tables(scenario.forcing, end, [scenario.forcing.seed])[0]
    return exports.export_flights(
        scenario,
        forcing,
        [flight],
        path,
        plot=plot,
        samples=True,
        replace=replace,
        progress=task.progress,
        stop=task.stop,
    )


def export_section(
    scenario: Scenario,
    flights: Sequence[Flight],
    path: Path,
    *,
    replace: bool = False,
    task: Task = _UNWATCHED,
) -> Path:
    """The flights' Poincare sections, as a figure or a CSV."""
    path = checked_flight_output(scenario, path, "section", replace)
    if not flights:
        raise InputError("flights: there is none to export. Choose at least one.")
    sections = [poincare_section(scenario, flight) for flight in task.quiet.each(flights)]

    def rows() -> Iterator[Sequence[object]]:
        for number, (flight, section) in enumerate(zip(flights, sections, strict=True), 1):
            for time, point in zip(section.times.tolist(), section.points.tolist(), strict=True):
                yield number, flight.vx, flight.vy, time, *point

    if path.suffix.lower() == ".csv":
        header = "flight", "launch_vx", "launch_vy", "t", "x", "vx"
        tables.write_csv(path, header, rows(), replace=replace, stop=task.stop)
    else:
        from orbital_desktop.exports import robustness_plots

        robustness_plots.write_sections(scenario, flights, sections, path, replace, task)
    return path


def export_zero_velocity(
    scenario: Scenario,
    flight: Flight,
    path: Path,
    *,
    replace: bool = False,
    task: Task = _UNWATCHED,
) -> Path:
    """The flight in the co-rotating frame, with the Lagrange points and its launch's curve."""
    from orbital_desktop.exports import robustness_plots

    path = checked_flight_output(scenario, path, "zero-velocity", replace)
    robustness_plots.write_zero_velocity(scenario, flight, path, replace, task)
    return path
