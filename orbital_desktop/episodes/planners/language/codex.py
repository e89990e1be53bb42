"""Codex, on the user's own login. The messages follow `codex app-server generate-json-schema`."""

import os
import shutil
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from orbital_desktop import paths
from orbital_desktop.episodes.planners.language.app_server import (
    NO_SUCH_METHOD,
    AppServer,
    Declined,
    Message,
)
from orbital_desktop.episodes.planners.language.endpoint import KEY_VARIABLE
from orbital_desktop.episodes.planners.language.provider import (
    Answer,
    ProviderError,
    Question,
    Watch,
    is_passing,
)
from orbital_desktop.errors import InputError
from orbital_desktop.schema import Checked

_ARGUMENTS = ("app-server", "-c", "features.code_mode_host=false")
"""The host that runs a model's scripts belongs to the process, so no thread can switch it off."""
_FEATURES_OFF = (
    *("shell_tool", "unified_exec", "view_image", "image_generation", "sleep_tool"),
    *("apps", "plugins", "tool_suggest", "hooks", "memories", "goals"),
    *("browser_use", "computer_use", "multi_agent", "multi_agent_v2"),
    *("code_mode", "code_mode_only", "request_permissions_tool"),
    *("workspace_dependencies", "model_catalog_lookup", "model_catalog_in_context"),
    "unbounded_connection_retries",
)
_OFF = {"enabled": False}
_BARE = {
    "features": dict.fromkeys(_FEATURES_OFF, False),
    "web_search": "disabled",
    "agents": _OFF,
    "tools": {"experimental_request_user_input": _OFF, "update_plan": _OFF},
    "notify": [],
    "skills": {"include_instructions": False},
    "include_environment_context": False,
    "include_permissions_instructions": False,
    "project_doc_max_bytes": 0,
}
"""Overrides of the user's config.toml: no tools, and nothing added to our prompt."""
_TOOL_ITEMS = {
    *("commandExecution", "fileChange", "mcpToolCall", "dynamicToolCall", "collabAgentToolCall"),
    *("webSearch", "imageView", "imageGeneration"),
}
_PASSING = ("rateLimitExceeded", "serverOverloaded", "internalServerError")


class CodexSettings(Checked):
    program: Annotated[str, Field(strict=True, min_length=1)] = "codex"

    def locate(self) -> str:
        if not (found := shutil.which(os.path.expanduser(self.program))):  # noqa: PTH111
            raise InputError(
                f"The program {self.program} was not found. Install Codex and run `codex login`, "
                "or give its path as codex.program in your settings."
            )
        return str(Path(found).absolute())


class CodexProvider:
    """Each question starts a thread, as Codex sends a thread's whole past with each turn."""

    def __init__(self, program: str) -> None:
        self.keys = tuple(os.environ.get(name, "") for name in (KEY_VARIABLE, "CODEX_API_KEY"))
        self._program = program
        self._server: AppServer | None = None
        self._config: dict[str, Any] = {}

    def ask(self, question: Question, watch: Watch) -> Answer:
        try:
            if not self._server:
                self._server = AppServer([self._program, *_ARGUMENTS])
                self._config = _greet(self._server, watch)
            return _converse(self._server, self._config, question, watch)
        except BaseException as error:
            self.close()
            if isinstance(error, KeyError | TypeError | ValueError | AttributeError):
                raise ProviderError(
                    f"codex sent a message that is not in its protocol ({error!r}). Update Codex."
                ) from None
            raise

    def close(self) -> None:
        server, self._server = self._server, None
        if server:
            server.close()


def _greet(server: AppServer, watch: Watch) -> dict[str, Any]:
    """Returns the configuration for its threads. MCP servers are switched off only by name."""
    client = {"name": paths.APPLICATION, "version": version(paths.APPLICATION)}
    server.request("initialize", {"clientInfo": client}, watch)
    server.notify("initialized")
    try:
        config = server.request("config/read", {}, watch).get("config", {})
    except Declined as error:
        if error.code != NO_SUCH_METHOD:
            raise
        config = {}
    return _BARE | {"mcp_servers": dict.fromkeys(config.get("mcp_servers") or (), _OFF)}


def _converse(
    server: AppServer, config: dict[str, Any], question: Question, watch: Watch
) -> Answer:
    opening = {
        "model": question.choice.model,
        "baseInstructions": question.instructions,
        "cwd": server.folder,
        "sandbox": "read-only",
        "approvalPolicy": "never",
        "ephemeral": True,
        "config": config,
    }
    started = server.request("thread/start", opening, watch)
    thread = started["thread"]["id"]
    turn = {
        "threadId": thread,
        "input": [{"type": "text", "text": question.prompt}],
        "effort": question.choice.reasoning_effort,
        "outputSchema": question.schema,
    }
    number = server.send("turn/start", turn)
    answer = Answer(model=started.get("model") and str(started["model"]))
    while True:
        message = server.receive(number, watch)
        params = message.get("params") or {}
        if params.get("threadId") != thread:
            continue
        match message["method"]:
            case "item/started" if (kind := params["item"]["type"]) in _TOOL_ITEMS:
                raise ProviderError(
                    f"codex began a {kind}, though its tools are off; it was ended."
                )
            case "item/completed" if _is_reply(params["item"]):
                answer = answer._replace(text=str(params["item"]["text"]))
            case "model/rerouted":
                answer = answer._replace(model=str(params["toModel"]))
            case "thread/tokenUsage/updated":
                used = params["tokenUsage"]["total"]
                answer = answer._replace(
                    input_tokens=int(used["inputTokens"]), output_tokens=int(used["outputTokens"])
                )
            case "turn/completed":
                if params["turn"]["status"] != "completed":
                    raise _failure(params["turn"])
                server.send("thread/unsubscribe", {"threadId": thread})
                return answer


def _is_reply(item: Message) -> bool:
    return item["type"] == "agentMessage" and item.get("phase") != "commentary"


def _failure(turn: Message) -> ProviderError:
    error = turn.get("error") or {}
    info = error.get("codexErrorInfo")
    status = next(iter(info.values())).get("httpStatusCode") if isinstance(info, dict) else None
    if info == "unauthorized" or status == 401:
        return ProviderError("codex is not logged in. Run `codex login`.")
    said = str(error.get("message", turn["status"])).rstrip(".")
    return ProviderError(
        f"codex failed: {said}.", passing=info in _PASSING or is_passing(status or 0)
    )
