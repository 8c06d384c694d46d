"""Reads a chat completion: the answer, what it cost, or why there is none."""

import json
import re
from datetime import UTC, datetime
from typing import Any

import httpx2
from pydantic import BaseModel, Field, ValidationError

from deep_research.core.records import Usage
from deep_research.errors import (
    ConfigError,
    ContentRefusedError,
    DeepResearchError,
    PromptTooLongError,
    TransientError,
)
from deep_research.evidence.text import clean, count_tokens
from deep_research.messages import Message
from deep_research.providers.api_endpoint import (
    BAD_KEY,
    MODERATED,
    SPENT,
    Endpoint,
    Fault,
    json_body,
)
from deep_research.providers.catalog import Price
from deep_research.providers.interfaces import Reply

TOO_LONG = re.compile(
    r"code=1261\b|context[_ ](length|size|window)|exceed_context|maximum model length"
    r"|(prompt|input|request|messages?)( is| are)?[_ ]too[_ ](long|large)|range of input length"
    r"|input token count.{0,40}exceeds|exceeded model token limit"
    r"|reduce (the|your) (length|message)|max_(seq_len|prompt_tokens|total_tokens)|超长"
    r"|exceed max message tokens"
)
UNKNOWN_MODEL = re.compile(
    r"code=1211\b|supported api model names|model_not_found|(unknown|invalid|no such) model"
    r"|\bmodels?\b.{0,120}(not found|not exist)|not found the model|not a valid model|模型不存在"
)
REFUSED = ("content_filter", "sensitive", "refusal")
INTERRUPTED = ("insufficient_system_resource", "aborted", "abort", "error", "network_error")
CUT = ("length", "max_tokens", "model_context_window_exceeded")

# A tag's name may have more to it, as `seed:think` and `thinking_process` do.
TAG = (
    r"(?i:(?:[\w:-]{1,20}[_:-])?(?:think(?:ing)?|thoughts?|reasoning|reflection|scratchpad)"
    r"(?:[_-][\w-]{1,20})?|\w{0,4}思[考维]\w{0,4})"
)
# Gemma and gpt-oss change channel instead.
TO_THOUGHT = r"<\|channel>thought|<\|channel\|>analysis"
TO_ANSWER = r"<channel\|>|<\|channel\|>final[^<>]{0,20}(?:<\|constrain\|>[^<>]{0,20})?<\|message\|>"
OPENING = (
    rf"(?:<\|?(?!end_){TAG}(?: [^<>\n]*)?\|?>|\[THINK\]|\A\[{TAG}\](?=.*?\[/{TAG}\])|◁think▷"
    rf"|{TO_THOUGHT})"
)
CLOSING = rf"(?<!`)(?:<\|?/{TAG}\|?>|\[/{TAG}\]|◁/think▷|<\|end_of_thought\|>|{TO_ANSWER})"
AROUND_ANSWER = re.compile(
    r"(?i)(?<!`)<\|(?:begin|end)_of_solution\|>|\A\s*<output>|</output>\s*\Z"
    r"|<\|(?:return|end)\|>\s*\Z"
)
# A tag in code or in the middle of a sentence is being written about, not used.
THOUGHT = re.compile(
    rf"(?P<code>^```.*?^```)|(?:^[ \t]*|(?<=[.!?。！？>])|(?<=[.!?] )){OPENING}.*?{CLOSING}"
    rf"|^[ \t]*{OPENING}.*",
    re.DOTALL | re.MULTILINE,
)
UNOPENED_THOUGHT = re.compile(
    rf"\A(?:(?!{OPENING}).)*?(?:(?<![ \u4e00-\u9fff]){CLOSING}|{CLOSING}(?= *$))",
    re.DOTALL | re.MULTILINE,
)


class _Message(BaseModel):
    content: str | list[dict[str, Any]] | None = None
    refusal: str | None = None
    reasoning: Any = None
    reasoning_content: Any = None


class _Choice(BaseModel):
    message: _Message | None = None
    finish_reason: str | None = None
    error: Any = None


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: Any = None


def _body(response: httpx2.Response) -> Any:
    """Return the JSON, or a stream joined into one reply, since some servers stream unasked."""
    if (body := json_body(response)) is not None:
        return body
    response.headers["Content-Type"] = "text/event-stream"  # Gateways label it as was asked for.
    try:
        return _joined([event.data for event in httpx2.EventSource(response, None) if event.data])
    except (httpx2.SSEError, ValueError, RecursionError, TypeError, AttributeError):
        return None


def _joined(events: list[str]) -> Any:
    """Join a stream's chunks into one completion, or return the first that holds an error."""
    message: dict[str, str] = {}
    reason = usage = None
    for chunk in (json.loads(event, strict=False) for event in events if event != "[DONE]"):
        choice: Any = next(iter(chunk.get("choices") or ()), {})
        if chunk.get("error") or choice.get("error"):
            return chunk
        for name in _Message.model_fields:
            message[name] = message.get(name, "") + ((choice.get("delta") or {}).get(name) or "")
        reason, usage = choice.get("finish_reason") or reason, chunk.get("usage") or usage
    if not message or not (reason or "[DONE]" in events):
        return None
    return {"choices": [{"message": message, "finish_reason": reason}], "usage": usage}


def fault_in(response: httpx2.Response) -> Fault | None:
    """Return the error that a response holds, even under a 200."""
    if response.status_code != 200:
        return Fault.read(response)
    match _body(response):
        case {"error": error} as body if error:
            return Fault.read(response, body)
        case {"choices": [{"error": error}, *_]} if error:
            return Fault.read(response, error)
        case {"code": code} as body if code and not body.get("choices"):
            return Fault.read(response)
    return None


def is_unexplained(fault: Fault) -> bool:
    """Tell whether the request was rejected for none of the causes that we can tell."""
    causes = (TOO_LONG, UNKNOWN_MODEL, SPENT, MODERATED, BAD_KEY)
    return fault.status in (400, 422) and not any(map(fault.says, causes))


def model_failure(endpoint: Endpoint, fault: Fault) -> DeepResearchError:
    if fault.status not in (401, 402):
        if fault.status == 413 or fault.says(TOO_LONG):
            return PromptTooLongError(
                Message("provider_prompt_too_long", name=endpoint.name, said=endpoint.said(fault))
            )
        if fault.says(UNKNOWN_MODEL) or (fault.status == 404 and "model" in fault.message.lower()):
            return ConfigError(
                Message("provider_unknown_model", name=endpoint.name, said=endpoint.said(fault))
            )
    return endpoint.failure(fault)


def read_reply(
    endpoint: Endpoint, response: httpx2.Response, prompt: str, price: Price | None
) -> tuple[Reply, bool]:
    """Return the reply, and whether tokens went on thinking."""
    try:
        completion = _Completion.model_validate(_body(response))
    except ValidationError:
        raise endpoint.garbled() from None
    choice = completion.choices[0]
    # Gemini writes "content_filter: OTHER", and may send no message if thinking took every token.
    reason = (choice.finish_reason or "").partition(":")[0]
    message = choice.message or (_Message() if reason in CUT else None)
    if reason in REFUSED or (message and message.refusal and not message.content):
        raise ContentRefusedError(Message("provider_withheld", name=endpoint.name))
    if reason in INTERRUPTED:
        raise TransientError(Message("provider_interrupted", name=endpoint.name, reason=reason))
    if message is None:
        raise endpoint.garbled()
    text = message.content or ""
    if isinstance(text, list):
        text = "".join(str(part.get("text", "")) for part in text if part.get("type") == "text")
    usage = _usage(completion.usage, prompt, text, price)
    answer = strip_thinking(text := clean(text))
    shown = message.reasoning or message.reasoning_content or answer != text.strip()
    thought = bool(shown or not answer or _thinking_tokens(completion.usage))
    return Reply(answer, reason in CUT, usage), thought


def strip_thinking(text: str) -> str:
    """Some chat templates write the opening tag themselves, and a cut reply has no closing one."""
    text = THOUGHT.sub(lambda found: found["code"] or "", text)
    return AROUND_ANSWER.sub("", UNOPENED_THOUGHT.sub("", text)).strip()


def _thinking_tokens(counts: Any) -> int:
    details = counts.get("completion_tokens_details") if isinstance(counts, dict) else None
    return _count(details, "reasoning_tokens") or _unlisted_tokens(counts)


def _unlisted_tokens(counts: Any) -> int:
    """Gemini counts thinking in the total alone."""
    read, written = _count(counts, "prompt_tokens"), _count(counts, "completion_tokens")
    return max(_count(counts, "total_tokens") - read - written, 0) if read else 0


def _usage(counts: Any, prompt: str, text: str, price: Price | None) -> Usage:
    read = _count(counts, "prompt_tokens") or count_tokens(prompt)
    written = _count(counts, "completion_tokens") + _unlisted_tokens(counts) or count_tokens(text)
    cached = min(_count(counts, "prompt_cache_hit_tokens"), read)
    cost = price.cost(cached, read - cached, written, datetime.now(UTC)) if price else None
    return Usage(read, written, model_calls=1, cost_usd=cost)


def _count(counts: Any, name: str) -> int:
    """Read a count leniently, as odd bookkeeping is no reason to lose a reply that was paid for."""
    value = counts.get(name) if isinstance(counts, dict) else None
    return int(value) if isinstance(value, int | float) and 0 < value < 2**31 else 0
