"""report and export."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from orbital_desktop.cli import console
from orbital_desktop.cli.console import JsonOption, RunArgument
from orbital_desktop.errors import Cancelled

commands = typer.Typer()


@contextmanager
def watched(label: str) -> Iterator[dict[str, Any]]:
    """An export's `progress` and `stop`. Ctrl-C sets `stop`, so that it never cuts a write short.

    A second Ctrl-C does not wait, as a first must while the solver compiles.
    """
    stop = threading.Event()

    def interrupt(*_: object) -> None:
        if stop.is_set():
            raise KeyboardInterrupt
        stop.set()

    signals = signal.SIGINT, signal.SIGTERM
    handlers = [signal.signal(number, interrupt) for number in signals]
    try:
        with console.progress_bar(label, None) as update:
            yield {"progress": lambda n, of: update(completed=n, total=of), "stop": stop}
    except (Cancelled, KeyboardInterrupt):
        console.note("Stopped. Nothing was written.")
        raise typer.Exit(130) from None
    finally:
        for number, handler in zip(signals, handlers, strict=True):
            signal.signal(number, handler)


@commands.command()
def report(
    path: RunArgument,
    output: Annotated[
        Path | None, typer.Option(metavar="DIR", help="By default, RUN-report beside the run.")
    ] = None,
    prose: Annotated[
        bool, typer.Option("--prose", help="Ask a language model for a commentary.")
    ] = False,
    json: JsonOption = False,
) -> None:
    """Write a run's findings, figures and a CSV of every saved flight. It overwrites nothing."""
    from orbital_desktop.cli.studies import summary_text
    from orbital_desktop.exports.drafts import edited_draft
    from orbital_desktop.exports.report import checked_folder, write_report
    from orbital_desktop.storage.run import Run

    run, folder, commentary = Run(path), checked_folder(output), None
    if edited_draft(run, folder):
        console.note("Using the draft that you edited in an earlier report. No model is asked.")
    elif prose:
        from orbital_desktop import planning

        with console.progress_bar("Asking the model", None):
            commentary = planning.report_prose(run)
    with watched("Reporting") as watch:
        written = write_report(run, folder, prose=commentary, **watch)
    document = run.summary | {"report": str(written), "folder": str(written.parent)}
    console.answer(document, json, f"{summary_text(run)}\n\nWrote {written}")


@commands.command()
def export(
    path: Annotated[Path, typer.Argument(metavar="FILE.h5", help="A run, map or ensemble file.")],
    output: Annotated[
        Path, typer.Option(help="A new .h5, .csv, .png, .svg, .pdf, .gif, .mp4 or .html file.")
    ],
    observation: Annotated[
        list[int] | None,
        typer.Option(metavar="N", help="May be repeated. Without it, a picture shows the best."),
    ] = None,
    plot: Annotated[
        str | None, typer.Option(help="The figure: orbit (the default), map, history or time.")
    ] = None,
    layer: Annotated[
        str | None, typer.Option(help="A map's colours: score, lifetime, outcome or megno.")
    ] = None,
    rotating: Annotated[bool, typer.Option("--rotating", help="In the co-rotating frame.")] = False,
    samples: Annotated[
        bool, typer.Option("--samples", help="In a CSV, a row for each sample, not each flight.")
    ] = False,
    json: JsonOption = False,
) -> None:
    """Write a figure, movie, table, bundle or offline page, as the output's extension says."""
    from orbital_desktop import exports
    from orbital_desktop.storage import hdf5
    from orbital_desktop.storage.run import Run

    output, kind = exports.checked_output(output, exports.FORMATS, replace=False)
    source = hdf5.kind_of(path.expanduser())
    plot = plot or ("map" if layer and source == "run" else None)
    with watched("Exporting") as watch:
        exports.export(
            Run(path),
            output,
            observation or None,
            plot=plot or "orbit",
            rotating=rotating,
            layer=layer or "score",
            samples=samples,
            **watch,
        )
    size = output.stat().st_size
    document = {"path": str(output), "format": kind, "bytes": size}
    console.answer(document, json, f"Wrote {output} ({size:,} bytes)")
