"""One launch under many forcings: its survival, its scores and the pinned baseline.

The solver is imported by the work that needs it, off the window's thread.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import (
    QLineEdit,
    QMenu,
    QProgressBar,
    QSpinBox,
    QToolButton,
    QWidget,
)

from orbital_desktop import paths
from orbital_desktop.engine import limits
from orbital_desktop.engine.conditions import Conditions, base_conditions
from orbital_desktop.engine.flight import Outcome
from orbital_desktop.engine.scenario import Scenario
from orbital_desktop.errors import InputError, OrbitalError
from orbital_desktop.exports import FIGURES, palette
from orbital_desktop.ui import dialogs, preferences, theme, warmup, widgets
from orbital_desktop.ui.ensemble_chart import COLOUR, EnsembleChart
from orbital_desktop.ui.jobs import Lane, Stop, spare_threads

if TYPE_CHECKING:
    from orbital_desktop.baseline import Baseline
    from orbital_desktop.engine.ensemble import Ensemble


class Launch(NamedTuple):
    scenario: Scenario
    vx: float
    vy: float
    conditions: Conditions | None
    scenario_path: Path | None


class Findings(NamedTuple):
    ensemble: "Ensemble | None" = None
    baseline: "Baseline | None" = None
    """Only one that the ensemble can be compared with."""
    remark: str = ""
    """How they compare, or why there is no baseline."""


def _findings(flown: "Ensemble | None", scenario: Scenario, path: Path | None) -> Findings:
    from orbital_desktop import baseline

    if flown:
        # Its statistics are kept, so they are worked out here and not on the window's thread.
        flown.describe()
    try:
        pinned = baseline.find_baseline(scenario, path)
    except InputError as error:
        return Findings(flown, None, f"{error} Or choose Calibrate in the ⋯ menu.")
    if not pinned:
        return Findings(
            flown, None, "This scenario has no baseline yet. Calibrate is in the ⋯ menu."
        )
    if not flown:
        return Findings(None, pinned, pinned.describe())
    comparable = baseline.compare(flown, pinned)
    return Findings(flown, pinned if comparable else None, baseline.verdict(flown, pinned))


class EnsemblePanel(QWidget):
    _advanced = Signal(object, int)

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.findings = Findings()
        self._launch: Launch | None = None
        self._work, self._lookup = Lane(self), Lane(self)
        for lane in self._work, self._lookup:
            lane.failed.connect(self._fail)
        self._work.idle.connect(self._enable)
        self._advanced.connect(self._advance, Qt.ConnectionType.QueuedConnection)

        self.forcings = QSpinBox(minimum=1, maximum=limits.FORCINGS, value=1000, singleStep=500)
        self.forcings.setToolTip("How many forcings: their seeds are seed, seed + 1, ...")
        self.forcings.setButtonSymbols(QSpinBox.ButtonSymbols.NoButtons)
        self.spread = QLineEdit(placeholderText="0")
        self.spread.setToolTip("Also scatter vx and vy, with this standard deviation")
        self.spread.returnPressed.connect(self.fly)
        for field, width in (self.forcings, 58), (self.spread, 44):
            field.setFixedWidth(width)
        tip = "Lift the horizon: fly until each flight ends, or meets the runaway guard"
        self.until_exit = widgets.switch("Until exit", tip, lambda _: None)
        self.go = QToolButton()
        self.go.setObjectName("primary")
        self.go.clicked.connect(lambda: self.cancel() if self.busy else self.fly())
        self.more = QToolButton()
        self.more.setToolTip("Calibrate, save, open, export")
        self.more.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        self.menu = QMenu(self)
        self.more.setMenu(self.menu)
        self._calibrations = [
            self._action("Calibrate with the reference velocity", self.calibrate),
            self._action("Calibrate with this launch", lambda: self.calibrate(this_launch=True)),
        ]
        self.menu.addSeparator()
        self._open = self._action("Open ensemble…", self._ask_to_open)
        self._outputs = [
            self._action("Save ensemble…", lambda: self._ask_to_export(("h5",))),
            self._action("Export…", lambda: self._ask_to_export((*FIGURES, "csv"))),
        ]

        self.bar = QProgressBar(textVisible=False)
        self.chart, self.legend = EnsembleChart(), widgets.Legend()
        self.chart.setMinimumHeight(110)
        tip = "Show what a launch error costs, in place of the scores"
        self.errors = widgets.switch("By error", tip, lambda _: self._redraw.ask())
        self.summary, self.remark = widgets.label(wrap=True), widgets.label("", "muted", wrap=True)
        self.remark.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.problem = widgets.label("", "error", wrap=True)
        controls = widgets.row(
            *(widgets.label("Forcings", "muted"), self.forcings),
            *(widgets.label("Spread", "muted"), self.spread),
            *(self.until_exit, None, self.go, self.more),
            spacing=4,
        )
        key = widgets.row(self.legend, self.errors)
        key.setStretchFactor(self.legend, 1)
        parts = controls, self.bar, self.problem, self.chart, key, self.summary, self.remark
        layout = widgets.column(*parts, margin=4, spacing=3)
        layout.setStretchFactor(self.chart, 1)
        self.setLayout(layout)
        self.problem.hide()
        self._redraw = widgets.Deferred(self, self._draw)
        self._show(self.findings)
        self._enable()

    def _action(self, text: str, act: Callable[[], object]) -> QAction:
        action = self.menu.addAction(text)
        action.triggered.connect(lambda: act())
        return action

    @property
    def busy(self) -> bool:
        return self._work.busy

    def set_launch(
        self,
        scenario: Scenario,
        vx: float,
        vy: float,
        conditions: Conditions | None,
        scenario_path: Path | None = None,
    ) -> None:
        """What Fly will fly. An ensemble that is shown or under way is left as it is."""
        before, self._launch = self._launch, Launch(scenario, vx, vy, conditions, scenario_path)
        changed = not before or (before.scenario, before.scenario_path) != (scenario, scenario_path)
        if changed and not self.findings.ensemble:
            self._show(Findings())
            self._lookup.submit(lambda _: _findings(None, scenario, scenario_path), self._offer)
        self._enable()
        self._summarise()

    def cancel(self) -> None:
        self._work.cancel()

    def fly(self) -> None:
        if not (launch := self._launch) or self.busy:
            return
        forcings, spread = self.forcings.value(), widgets.typed(self.spread.text()) or 0.0
        options: dict[str, Any] = {"spread": spread, "until_exit": self.until_exit.isChecked()}

        def work(stop: Stop) -> Findings:
            from orbital_desktop.engine.ensemble import EnsembleJob, fly_ensemble

            job = EnsembleJob.plan(*launch[:3], forcings, experiment=launch.conditions, **options)
            warmup.prepare(launch.scenario, stop)
            flown = fly_ensemble(job, spare_threads(), None, self._teller(stop), stop)
            return _findings(flown, launch.scenario, launch.scenario_path)

        self._start(work, self._show, forcings)

    def calibrate(self, *, this_launch: bool = False) -> None:
        """Pin a baseline of the complete scenario, asking before one is replaced."""
        if not (launch := self._launch):
            return
        from orbital_desktop import baseline

        scenario, forcings, flown = launch.scenario, self.forcings.value(), self.findings.ensemble
        path = baseline.baseline_path(scenario, launch.scenario_path)
        replace = path.exists()
        vx, vy = (launch.vx, launch.vy) if this_launch else (None, None)
        flown = flown if flown and flown.job.scenario.digest == scenario.digest else None

        def work(stop: Stop) -> Findings:
            warmup.prepare(scenario, stop)
            threads, tell = spare_threads(), self._teller(stop)
            pinned = baseline.calibrate(
                scenario, vx, vy, forcings, threads=threads, progress=tell, stop=stop
            )
            baseline.save_baseline(pinned, path, replace=replace)
            found = _findings(flown, scenario, launch.scenario_path)
            return found._replace(remark=f"{found.remark} Saved {path.name}.")

        start = partial(self._start, work, self._show, 2 * forcings)
        if replace:
            dialogs.ask(
                self, f"Replace the pinned baseline?\n{path}", {"Replace": start}, risky=True
            )
        else:
            start()

    def open_file(self, path: Path) -> None:
        launch = self._launch

        def work(_: Stop) -> Findings:
            from orbital_desktop.storage.results import open_ensemble

            flown = open_ensemble(path)
            return _findings(flown, flown.job.scenario, launch.scenario_path if launch else None)

        self._start(work, self._show)

    def export(self, path: Path, replace: bool = False) -> None:
        """By extension: h5, csv, png, svg or pdf."""
        flown, pinned, _ = self.findings

        def work(stop: Stop) -> Path:
            from orbital_desktop.exports.robustness import export_ensemble
            from orbital_desktop.exports.task import Task

            if not flown:
                raise InputError("There is no ensemble to export yet. Fly one first.")
            return export_ensemble(flown, path, pinned, replace=replace, task=Task(stop=stop))

        self._start(work, lambda saved: self.remark.setText(f"Saved {saved}"))

    def _ask_to_open(self) -> None:
        folder = preferences.runs_folder()
        dialogs.choose_file(self, "Open an ensemble", folder, "Ensembles (*.h5)", self.open_file)

    def _ask_to_export(self, suffixes: tuple[str, ...]) -> None:
        offered = paths.unused_path(preferences.runs_folder() / f"ensemble.{suffixes[0]}")
        dialogs.choose_output(self, "Save the ensemble", offered, suffixes, self.export)

    def _start(
        self, work: Callable[[Stop], Any], done: Callable[[Any], object], total: int = 0
    ) -> None:
        self.problem.hide()
        self.bar.setRange(0, total)
        self.bar.setValue(0)
        self._work.submit(work, done)
        self._enable()

    def _teller(self, stop: Stop) -> Callable[[int], None]:
        return lambda count: self._advanced.emit(stop, count)

    def _advance(self, stop: Stop, count: int) -> None:
        if not stop.is_set():
            self.bar.setValue(self.bar.value() + count)

    def _fail(self, error: Exception) -> None:
        known = isinstance(error, OrbitalError)
        self.problem.setText(str(error) if known else f"That failed unexpectedly: {error!r}")
        self.problem.show()

    def _enable(self) -> None:
        self.go.setText("Cancel" if self.busy else "Fly")
        self.go.setEnabled(self.busy or self._launch is not None)
        self.bar.setVisible(self.busy)
        self._open.setEnabled(not self.busy)
        for action in self._calibrations:
            action.setEnabled(not self.busy and self._launch is not None)
        for action in self._outputs:
            action.setEnabled(not self.busy and self.findings.ensemble is not None)

    def _offer(self, findings: Findings) -> None:
        if not self.findings.ensemble:
            self._show(findings)

    def _show(self, findings: Findings) -> None:
        self.findings = findings
        self.errors.setVisible(bool(findings.ensemble and findings.ensemble.job.spread))
        self.remark.setText(findings.remark)
        self._summarise()
        self._redraw.ask()

    def _summarise(self) -> None:
        flown, launch = self.findings.ensemble, self._launch
        if launch:
            base = base_conditions(launch.scenario)
            scope = (launch.conditions or base).describe(base)
            self.go.setToolTip(widgets.plain_tip(f"Fly ({launch.vx!r}, {launch.vy!r}), {scope}"))
        if not flown:
            chosen = launch and f"Launch ({launch.vx:.6g}, {launch.vy:.6g}), {scope}."
            return self.summary.setText(chosen or "Choose a flight to try under other forcings.")
        words = flown.describe()
        told = [f"{name} {words[name]}." for name in ("Survival", "Lifetime") if name in words]
        self.summary.setText(" ".join(told) or "No flight could be solved.")
        tip = "\n".join(f"{name}: {text}" for name, text in words.items())
        return self.summary.setToolTip(widgets.plain_tip(tip))

    def _draw(self) -> None:
        flown, pinned, _ = self.findings
        self.more.setIcon(theme.icon("dots-horizontal"))
        self.chart.draw(flown, pinned.curve if pinned else None, self.errors.isChecked())
        entries = [("━", theme.current().muted, "baseline")] if pinned else []
        if flown:
            job = flown.job
            entries.insert(
                0, ("━", COLOUR, f"({job.vx:.6g}, {job.vy:.6g}) in {job.scenario.id[:20]}")
            )
            entries += [
                (
                    "●",
                    palette.OUTCOME_COLOURS[Outcome(name)],
                    f"{name.replace('_', ' ')}: {count:,}",
                )
                for name, count in flown.outcome_counts().items()
            ]
        self.legend.list(entries)

    def changeEvent(self, event: QEvent) -> None:
        if event.type() in (QEvent.Type.PaletteChange, QEvent.Type.StyleChange) and self.layout():
            self._redraw.ask()
        super().changeEvent(event)
