"""Tests that run only if they are pointed at a real model server, or a real Codex."""

import json
import os

import pytest
from planners.records import calls, events
from planners.stand_in import FINISH, Body, Status, commission, fly
from support import command

import orbital_desktop as od


def wanted(variable):
    return os.environ.get(variable) or pytest.skip(f"{variable} is not set")


def test_a_real_model_completes_valid_turns(monkeypatch, tmp_path, capsys):
    monkeypatch.setenv("OPENAI_BASE_URL", wanted("ORBITAL_TEST_SERVER"))
    name, path = wanted("ORBITAL_TEST_MODEL"), tmp_path / "real.h5"
    assert command(capsys, "model-probe", "--model", name).status == 0
    budgets = "--max-calls", 8, "--max-integrations", 500
    ran = command(capsys, "run", "--planner", "openai", "--model", name, *budgets, "--output", path)
    run = od.open_run(path)
    assert ran.status == 0 and run.turns and run.tokens
    monkeypatch.delenv("OPENAI_BASE_URL")
    assert command(capsys, "verify", path).status == 0
    assert command(capsys, "report", path, "--output", tmp_path / "report").status == 0


def streamed(reply):
    """As OpenAI's Responses API streams it, which is what Codex speaks."""
    content = [{"type": "output_text", "text": json.dumps(reply)}]
    item = {"type": "message", "role": "assistant", "id": "m", "content": content}
    usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
    parts = [
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": "r", "usage": usage}},
    ]
    return Body("".join(f"data: {json.dumps(part)}\n\n" for part in parts).encode())


def test_the_real_codex_carries_a_study_to_a_stand_in_model(
    study, model, settings_file, tmp_path, monkeypatch
):
    settings_file.write_text(f"codex.program = {json.dumps(wanted('ORBITAL_TEST_CODEX'))}")
    (home := tmp_path / "codex-home").mkdir()
    monkeypatch.setenv("CODEX_HOME", str(home))
    (home / "config.toml").write_text(f"""
        model_provider = "stand_in"
        chatgpt_base_url = "{model.url}"
        check_for_update_on_startup = false
        analytics.enabled = false
        feedback.enabled = false
        mcp_servers.mine = {{ command = "no-such-program", required = true }}
        [features]
        plugins = false
        remote_plugin = false
        apps = false
        statsig_gates = false
        daemon_auto_start = false
        daemon_updates = false
        [model_providers.stand_in]
        name = "Stand-in"
        base_url = "{model.url}"
        request_max_retries = 0
        stream_max_retries = 0
    """)
    replies = map(streamed, [commission(), fly(1.0), FINISH, FINISH])
    model.script = [Status(429), Status(500), *replies]
    run = study("codex", models={"REASONING": {"model": "wise", "reasoning_effort": "low"}})
    assert (run.status, run.turns, run.tokens) == ("complete", 2, 440) and not events(
        run, "rejected"
    )
    assert [call.answered_by for call in calls(run)] == [None] * 2 + ["wise"] * 4
    for call, asked in zip(calls(run), model.asked, strict=True):
        body = asked.body
        sent = [body.get("instructions"), *(item["content"][0]["text"] for item in body["input"])]
        assert "\n\n".join(filter(None, sent)) == call.prompt and not body.get("tools")
        assert body["reasoning"]["effort"] == "low" and body["text"]["format"]["strict"]
