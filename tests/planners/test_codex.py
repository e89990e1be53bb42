"""Our side of the app-server protocol."""

import json
from pathlib import Path

import jsonschema
import pytest
from planners.records import living
from planners.stand_in import FINISH, commission, fly

from orbital_desktop.errors import OrbitalError

PROTOCOL = json.loads(Path(__file__).with_name("codex_protocol.json").read_text())


def test_every_message_follows_the_published_schema(study, model, codex_log):
    model.script = [commission(), "!approval"]
    with pytest.raises(OrbitalError, match="approval was denied"):
        study("codex", models={"REASONING": {"model": "wise", "reasoning_effort": "high"}})
    # The schema lets unknown keys pass, which would hide a misspelt one.
    definitions = {
        name: schema | {"additionalProperties": False} if name.endswith("Params") else schema
        for name, schema in PROTOCOL["definitions"].items()
    }
    validator = jsonschema.Draft7Validator(PROTOCOL | {"definitions": definitions})
    messages = [line["message"] for line in codex_log()]
    for message in messages:
        validator.validate(message)
    methods = [message.get("method") for message in messages]
    assert methods[:5] == ["initialize", "initialized", "config/read", "thread/start", "turn/start"]
    assert "thread/unsubscribe" in methods and None in methods
    opening = messages[3]
    assert not validator.is_valid(
        opening | {"params": opening["params"] | {"sandBox": "read-only"}}
    )


def test_it_is_read_only_and_has_no_tools(study, model, codex_log):
    model.script = [FINISH]
    study("codex")
    opening = codex_log()[3]["message"]["params"]
    assert (opening["sandbox"], opening["approvalPolicy"]) == ("read-only", "never")
    config = opening["config"]
    assert config["features"]["shell_tool"] is False and not any(config["features"].values())
    assert config["mcp_servers"] == {"files": {"enabled": False}}
    assert config["web_search"] == "disabled"
    assert opening["ephemeral"] and not Path(opening["cwd"]).exists()


def test_it_is_ended_if_it_begins_a_command_all_the_same(study, model, codex_log):
    model.script = ["!command"]
    with pytest.raises(OrbitalError, match="began a commandExecution"):
        study("codex")
    assert not living(codex_log())


def test_each_episode_has_a_process_that_ends_with_it(study, model, codex_log):
    alive = []

    def noting(step):
        return lambda _: alive.append(len(living(codex_log()))) or step

    model.script = [noting(step) for step in (commission(), fly(1.0), FINISH, FINISH)]
    study("codex")
    assert alive == [1, 2, 2, 1]
    assert len({line["pid"] for line in codex_log()}) == 2 and not living(codex_log())
