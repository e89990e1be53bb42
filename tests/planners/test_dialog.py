"""The window's settings for language models."""

import pytest
from planners.records import living
from planners.stand_in import HANG, Status
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QLineEdit

from orbital_desktop.ui.model_dialog import ModelSettingsDialog
from orbital_desktop.user_settings import load_user_settings

MODEL, PATIENCE = "models.REASONING.model", 60_000


@pytest.fixture
def opened(qtbot):
    def open_with(typing=()):
        qtbot.addWidget(dialog := ModelSettingsDialog())
        dialog.show()
        for key, text in dict(typing).items():
            dialog.fields[key].clear()
            qtbot.keyClicks(dialog.fields[key], text)
        return dialog

    return open_with


def test_what_is_saved_comes_back(opened, settings_file, qtbot):
    settings_file.write_text("lean.enabled = true # mine")
    dialog = opened({MODEL: " 4 ", "openai.api_key": "a-made-up-key", "calls.seconds": "7.5"})
    assert dialog.fields["openai.api_key"].echoMode() == QLineEdit.EchoMode.Password
    qtbot.keyClick(dialog.fields[MODEL], Qt.Key.Key_Return)
    saved = load_user_settings()
    assert dialog.result() == QDialog.DialogCode.Accepted and "# mine" in settings_file.read_text()
    assert (saved.models.REASONING.model, saved.calls.seconds) == ("4", 7.5)
    again = opened()
    assert again.fields["openai.api_key"].text() == "a-made-up-key"


def test_a_bad_value_is_marked_and_nothing_is_saved(opened, settings_file):
    dialog = opened({"calls.retries": "many"})
    dialog.save_button.click()
    assert dialog.isVisible() and dialog.fields["calls.retries"].property("wrong")
    assert "whole number" in dialog.message.text() and not settings_file.exists()


def test_a_broken_file_is_explained_and_kept(opened, settings_file):
    settings_file.write_text("[openai")
    dialog = opened({MODEL: "wise"})
    dialog.save_button.click()
    assert "not valid TOML" in dialog.message.text() and settings_file.read_text() == "[openai"


def test_the_test_tries_what_is_typed(planner, opened, model, settings_file, qtbot):
    model.script = [{"status": "ready"}, Status(404, error={"message": "<b>Unknown</b>"})]
    dialog = opened({MODEL: "wise", "models.FAST.model": "quick"})
    dialog.provider.setCurrentIndex(dialog.provider.findData(planner))
    assert dialog.fields["codex.program"].isVisible() == (planner == "codex")
    dialog.test_button.click()
    qtbot.waitUntil(dialog.test_button.isEnabled, timeout=PATIENCE)
    first, second = dialog.message.text().splitlines()
    assert first.startswith("REASONING answered by wise") and "<b>Unknown</b>" in second
    assert dialog.message.textFormat() == Qt.TextFormat.PlainText and not settings_file.exists()
    qtbot.waitUntil(lambda: dialog.message.height() >= 2 * dialog.fontMetrics().height())


def test_a_hanging_model_blocks_nothing_and_closing_hangs_up(
    planner, opened, model, qtbot, codex_log
):
    model.policy = HANG
    dialog = opened({MODEL: "wise"})
    dialog.provider.setCurrentIndex(dialog.provider.findData(planner))
    dialog.test_button.click()
    qtbot.waitUntil(model.hanging.is_set, timeout=PATIENCE)
    assert not dialog.test_button.isEnabled()
    dialog.reject()
    qtbot.waitUntil(lambda: model.hung_up.is_set() and not living(codex_log()), timeout=PATIENCE)
    assert len(model.asked) == 1
