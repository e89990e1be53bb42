"""A server that speaks OpenAI's Chat Completions, with structured outputs."""

import email.utils
import time
from collections.abc import Mapping
from concurrent.futures import wait
from contextlib import ExitStack, suppress
from typing import Annotated, Any

import openai
from anyio.from_thread import BlockingPortal, start_blocking_portal
from pydantic import BaseModel, Field, NonNegativeInt, ValidationError

from orbital_desktop.episodes.planners.language.endpoint import KEY_VARIABLE, Endpoint
from orbital_desktop.episodes.planners.language.provider import (
    POLL,
    Answer,
    ProviderError,
    Question,
    Watch,
    is_passing,
)


class _Message(BaseModel):
    content: str | None = None
    refusal: str | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _Usage(BaseModel):
    prompt_tokens: NonNegativeInt | None = None
    completion_tokens: NonNegativeInt | None = None


class _Completion(BaseModel):
    """The parts that we read. The client's own types are not checked against the reply."""

    choices: Annotated[list[_Choice], Field(min_length=1)]
    model: str | None = None
    usage: _Usage | None = None


class ChatProvider:
    """The client is asynchronous, on a thread of its own, so that a stop hangs up at once."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.keys: tuple[str, ...] = (endpoint.key,) if endpoint.key else ()
        self._endpoint, self._exits = endpoint, ExitStack()
        self._open: tuple[BlockingPortal, openai.AsyncOpenAI] | None = None

    def ask(self, question: Question, watch: Watch) -> Answer:
        portal, client = self._open = self._open or self._connect()
        call = portal.start_task_soon(_post, client, question)
        try:
            while not wait([call], POLL).done:
                watch()
            return _answer(_Completion.model_validate_json(call.result()))
        except (openai.OpenAIError, ValidationError) as error:
            raise _explained(error, self._endpoint.host) from None
        finally:
            call.cancel()

    def close(self) -> None:
        self._open = None
        self._exits.close()

    def _connect(self) -> tuple[BlockingPortal, openai.AsyncOpenAI]:
        # Retries and the time limit are `provider.ask`'s, which records each attempt.
        client = openai.AsyncOpenAI(
            base_url=self._endpoint.address,
            api_key=self._endpoint.key or "none",
            max_retries=0,
            timeout=openai.Timeout(None, connect=10.0),
        )
        portal = self._exits.enter_context(start_blocking_portal())
        self._exits.callback(portal.call, client.close)
        return portal, client


async def _post(client: openai.AsyncOpenAI, question: Question) -> bytes:
    effort: Any = question.choice.reasoning_effort or openai.omit
    response = await client.chat.completions.with_raw_response.create(
        model=question.choice.model or "",
        reasoning_effort=effort,
        messages=[
            {"role": "system", "content": question.instructions},
            {"role": "user", "content": question.prompt},
        ],
        response_format={
            "type": "json_schema",
            "json_schema": {"name": "answer", "strict": True, "schema": question.schema},
        },
    )
    return response.http_response.content


def _answer(completion: _Completion) -> Answer:
    choice, usage = completion.choices[0], completion.usage or _Usage()
    flaws = {"length": "truncated", "content_filter": "refused"}
    return Answer(
        text=choice.message.refusal or choice.message.content,
        model=completion.model,
        input_tokens=usage.prompt_tokens or 0,
        output_tokens=usage.completion_tokens or 0,
        error="refused" if choice.message.refusal else flaws.get(choice.finish_reason or ""),
    )


def _explained(error: Exception, host: str) -> ProviderError:
    if isinstance(error, openai.APIConnectionError):
        return ProviderError(
            f"{host} cannot be reached, or hung up. Check that the server is running.", passing=True
        )
    if not isinstance(error, openai.APIStatusError):
        return ProviderError(f"{host} sent no chat completion. Check the address; most end in /v1.")
    status = error.status_code
    if status == 401:
        # The body quotes part of the key.
        return ProviderError(
            f"{host} refused the key (401). Check {KEY_VARIABLE}, or the key in your settings."
        )
    said = error.body.get("message", error.body) if isinstance(error.body, dict) else error.body
    reason = " ".join(str(said or "no reason given").split()).rstrip(".")
    return ProviderError(
        f"{host} answered {status}: {reason}.",
        passing=is_passing(status) and error.code != "insufficient_quota",
        wait=_retry_after(error.response.headers),
    )


def _retry_after(headers: Mapping[str, str]) -> float | None:
    """Retry-After is seconds or a date (RFC 9110, 10.2.3). OpenAI adds one in milliseconds."""
    for name, unit in ("retry-after-ms", 1e-3), ("retry-after", 1.0):
        with suppress(KeyError, ValueError):
            return max(0.0, float(headers[name]) * unit)
    with suppress(KeyError, ValueError):
        date = email.utils.parsedate_to_datetime(headers["retry-after"])
        return max(0.0, date.timestamp() - time.time())
    return None
