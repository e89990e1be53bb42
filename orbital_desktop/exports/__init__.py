"""Figures, movies, tables, reports and the offline page, for the window and the command line.

Each function may run on any thread. It calls `progress(done, total)` as it goes, raises Cancelled
once `stop` is set, and leaves either a whole file or none. matplotlib is loaded only to draw.
"""

import os
import threading
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from orbital_desktop import paths
from orbital_desktop.errors import InputError, wrong
from orbital_desktop.exports.task import Progress, Task

if TYPE_CHECKING:
    from orbital_desktop.engine.flight import Flight, Floats, Survey
    from orbital_desktop.engine.scenario import Scenario
    from orbital_desktop.exports.subject import Subject
    from orbital_desktop.storage.run import Run

FIGURES = ("png", "svg", "pdf")
MOVIES = ("gif", "mp4")
FORMATS = ("h5", "csv", *FIGURES, *MOVIES, "html")
PLOTS = ("orbit", "map", "history", "time")
LAYERS = ("score", "lifetime", "outcome", "megno")


def export(
    run: "Run",
    path: str | os.PathLike[str],
    observations: Iterable[int] | None = None,
    *,
    plot: str = "orbit",
    rotating: bool = False,
    layer: str = "score",
    samples: bool = False,
    replace: bool = False,
    progress: Progress | None = None,
    stop: threading.Event | None = None,
) -> Path:
    """Write a run, or these of its observations, in the format of the path's extension.

    Without `observations`, a figure or movie shows the best flight, and the rest hold the run.
    `plot` chooses the figure, and `layer` a map's colours. With `samples`, a CSV holds the paths.
    """
    from orbital_desktop.exports.subject import of_run
    from orbital_desktop.storage.writer import write_bundle

    path, kind = checked_output(path, FORMATS, replace)
    subject, task = of_run(run, observations), Task(progress, stop)
    if kind == "h5":
        numbers = [seen.id for seen in subject.chosen] or None
        write_bundle(run, path, numbers, replace=replace, watch=task.tell)
    else:
        _write(subject, path, kind, plot, rotating, layer, samples, replace, task)
    return path


def export_flights(
    scenario: "Scenario",
    forcing: "Floats",
    flights: Sequence["Flight"],
    path: str | os.PathLike[str],
    *,
    plot: str = "orbit",
    rotating: bool = False,
    layer: str = "score",
    samples: bool = False,
    replace: bool = False,
    progress: Progress | None = None,
    stop: threading.Event | None = None,
) -> Path:
    """As `export`, for trial flights. Only a run has a bundle or a history."""
    from orbital_desktop.exports.subject import of_trials

    path, kind = checked_output(path, FORMATS[1:], replace)
    if plot == "history" and kind in FIGURES:
        raise wrong("plot", "trial flights have no history; choose orbit, map or time")
    subject, task = of_trials(scenario, forcing, flights), Task(progress, stop)
    _write(subject, path, kind, plot, rotating, layer, samples, replace, task)
    return path


def export_map(
    scenario: "Scenario",
    survey: "Survey",
    shape: tuple[int, int],
    path: str | os.PathLike[str],
    *,
    layer: str = "score",
    values: "Floats | None" = None,
    label: str | None = None,
    origin: str | None = None,
    replace: bool = False,
    progress: Progress | None = None,
    stop: threading.Event | None = None,
) -> Path:
    """A figure or CSV of a map that is already flown, as (rows, columns) with vx changing fastest.

    `values`, one for each launch, are shown in the layer's place, on a linear scale, as `label`.
    `origin` replaces the line of provenance.
    """
    from orbital_desktop.exports import palette, subject, tables

    path, kind = checked_output(path, ("csv", *FIGURES), replace)
    _check_choice("layer", layer, LAYERS)
    rows, columns = shape
    count = len(survey) if values is None else values.size
    if min(shape) < 1 or not rows * columns == len(survey) == count:
        raise wrong("shape", f"{rows} x {columns} does not fit {count:,} values; give one a cell")
    task = Task(progress, stop)
    task.tell(0, 1)
    label = label or (palette.MAP_LABELS[layer] if values is None else "Value")
    if kind == "csv":
        extra = {} if survey.megno is None else {"megno": survey.megno}
        extra |= {} if values is None else {label: values.reshape(-1)}
        tables.write_survey(survey, extra, path, replace, task)
        return path

    from orbital_desktop.exports import maps, plots

    shown = (maps.layer_values(survey, layer), layer) if values is None else (values, "")
    picture = maps.picture_of(survey, shape, *shown, label)
    origin = f"{origin or subject.origin(scenario)}\n{columns} x {rows} launches"
    maps.write_picture(
        picture, path, plots.heading(scenario, "velocity map"), origin, replace, task
    )
    return path


def checked_output(
    path: str | os.PathLike[str], formats: Sequence[str], replace: bool
) -> tuple[Path, str]:
    """The path and its format. It refuses a bad one before any work is done."""
    path = Path(os.path.expanduser(path))  # noqa: PTH111
    kind = path.suffix.lower().removeprefix(".")
    if kind not in formats:
        known = ", ".join(f".{name}" for name in formats)
        raise InputError(
            f"{path}: the extension chooses the format. End the name in one of {known}."
        )
    with paths.writing(path):
        if not (replace and path.is_file()):
            paths.require_new(path)
    return path, kind


def _check_choice(key: str, value: str, known: Sequence[str]) -> None:
    if value not in known:
        raise wrong(key, f"{value[:40]!r} is unknown; use one of {', '.join(known)}")


def _write(
    subject: "Subject",
    path: Path,
    kind: str,
    plot: str,
    rotating: bool,
    layer: str,
    samples: bool,
    replace: bool,
    task: Task,
) -> None:
    from orbital_desktop.exports import page, tables
    from orbital_desktop.exports.paths_shown import frame_of

    _check_choice("plot", plot, PLOTS)
    _check_choice("layer", layer, LAYERS)
    task.tell(0, 1)
    if kind == "csv":
        return (tables.write_samples if samples else tables.write_flights)(
            subject, path, replace, task
        )
    if kind == "html":
        return page.write_page(subject, path, rotating, replace, task)

    from orbital_desktop.exports import maps, movie, plots

    frame = frame_of(subject.scenario, rotating)
    if kind in MOVIES:
        return movie.write_movie(subject, path, frame, replace, task)
    if plot == "map":
        return maps.write_fresh(subject, path, layer, replace, task)
    if plot == "history":
        return plots.write_history(subject, path, replace, task)
    draw = plots.write_orbit if plot == "orbit" else plots.write_time
    return draw(subject, path, frame, replace, task)
