"""Chat models, reached through the `openai` SDK whoever serves them."""

import os
import re
import time
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

# The SDK uses httpx if it finds it in sys.modules, even half loaded by another thread's import of
# Tavily. That broke calls whose replies were already paid for, so it is loaded here first.
import httpx  # noqa: F401
import httpx2
import openai

from deep_research.core.conversation import Turn
from deep_research.core.records import Usage
from deep_research.core.settings import Settings
from deep_research.errors import ConfigError, PictureRejectedError, TransientError
from deep_research.messages import Message
from deep_research.providers.api_endpoint import Endpoint, Fault
from deep_research.providers.catalog import MODEL_PROVIDERS, THINKING_TOKENS, Preset, Price
from deep_research.providers.http import api_client
from deep_research.providers.interfaces import ChatModel, Reply
from deep_research.providers.models.completion import (
    TOO_LONG,
    fault_in,
    is_unexplained,
    model_failure,
    read_reply,
)

LIMITS = ("max_tokens", "max_completion_tokens")
ABOUT_LIMIT = re.compile(r"max_(completion_|output_)?tokens")
CEILING = re.compile(
    r"(?:\[\s*\d+\s*,|at most|less than or equal to|<=|>|maximum(?: value)? (?:is|of))\s*`?(\d{2,})"
)
STARVED = re.compile(r"try again with higher max_")
"""This is OpenAI's error for a limit that thinking used up."""
UNSUPPORTED = re.compile(r"unsupported|not supported|unrecognized|unknown|unexpected|not permitted")
ABOUT_JSON = re.compile(r"response[_ ]format|json[_ ](object|mode)")
ABOUT_THINKING = re.compile(r"think|reasoning|chat_template_kwargs")
ABOUT_PICTURES = re.compile(r"image|vision|multi-?modal|\bvlm\b|图片|图像")
LEAST_ROOM = 2000


@dataclass(frozen=True)
class Dialect:
    """A dialect says which of the optional parameters a server takes for a model."""

    limit_parameter: str
    json_mode: bool
    thinking_switch: int = 0
    """This many of the preset's ways to switch thinking have been rejected."""
    ceiling: int | None = None
    room: int = 0
    """A model that was seen to think unasked is given this many more tokens."""

    def after(self, fault: Fault, sent: dict[str, Any]) -> "Dialect":
        """Return the dialect without what a fault may object to, or unchanged if that is nothing."""
        if fault.status not in (200, 400, 422, 500, 501):
            return self
        less_room = replace(self, room=self.room // 4 if self.room > LEAST_ROOM else 0)
        if fault.says(TOO_LONG):
            return less_room
        if fault.says(STARVED):
            return replace(self, room=THINKING_TOKENS)
        if fault.says(ABOUT_LIMIT):
            if (most := fault.says(CEILING)) and 0 < int(most[1]) < sent[self.limit_parameter]:
                return replace(self, ceiling=int(most[1]))
            if fault.says(UNSUPPORTED):
                return replace(self, limit_parameter=LIMITS[self.limit_parameter == LIMITS[0]])
        if "response_format" in sent and fault.says(ABOUT_JSON):
            return replace(self, json_mode=False)
        # Refusals to stop thinking share no wording, and some name nothing, so trying is the test.
        unexplained = is_unexplained(fault)
        if any(map(ABOUT_THINKING.search, sent)) and (unexplained or fault.says(ABOUT_THINKING)):
            return replace(self, thinking_switch=self.thinking_switch + 1)
        return less_room if unexplained else self


_learned: dict[tuple[str, str, bool], Dialect] = {}
"""The dialect that last worked is kept, so that a rejected parameter costs only one request."""


def open_model(provider: str, model: str | None, settings: Settings) -> ChatModel:
    """Return a model that threads may share. This makes no request, so every step can call it.

    Raises CredentialError for a missing or malformed key, and ConfigError for other settings.
    """
    preset = MODEL_PROVIDERS.get(provider)
    if preset is None:
        raise ConfigError(Message("provider_no_chat", names=tuple(MODEL_PROVIDERS)))
    model = model or preset.default_model
    if not model:
        raise ConfigError(Message("provider_no_default_model", provider=provider))
    endpoint = Endpoint.open(settings.redact(f"{provider}/{model}"), preset, settings)
    return _Model(endpoint, preset, model)


@dataclass(frozen=True)
class _Model:
    endpoint: Endpoint
    preset: Preset
    model: str

    @property
    def name(self) -> str:
        return self.endpoint.name

    def complete(
        self,
        prompt: str,
        *,
        max_tokens: int,
        json: bool,
        earlier: Sequence[Turn] = (),
        jpeg: bytes = b"",
    ) -> Reply:
        endpoint, preset = self.endpoint, self.preset
        deadline = time.monotonic() + endpoint.settings.model_timeout
        if json and "json" not in prompt.lower():
            prompt += "\n\nReply in JSON."  # JSON mode is refused without the word.
        messages: list[dict[str, Any]] = []
        for turn in earlier:
            messages.append({"role": "user", "content": turn.request})
            messages.append({"role": "assistant", "content": turn.reply})
        messages.append({"role": "user", "content": prompt})
        everything = "\n".join(message["content"] for message in messages)
        if jpeg:
            url = f"data:image/jpeg;base64,{b64encode(jpeg).decode()}"
            picture = {"type": "image_url", "image_url": {"url": url}}
            messages[-1]["content"] = [picture, {"type": "text", "text": prompt}]
        server = (endpoint.base_url, self.model, endpoint.settings.thinking)
        dialect = _learned.get(server) or Dialect(preset.limit_parameter, preset.json_mode)
        price = Price(0, 0, 0) if preset.free else preset.prices.get(self.model)
        tried, spent = [], Usage()
        while True:
            tried.append(parameters := self._parameters(dialect, max_tokens, json))
            response = self._send(messages, parameters, deadline)
            if fault := fault_in(response):
                dialect = dialect.after(fault, parameters)
                if self._parameters(dialect, max_tokens, json) in tried:
                    if jpeg and _rejects_picture(fault):
                        said = Message(
                            "provider_no_vision", name=self.name, said=endpoint.said(fault)
                        )
                        raise PictureRejectedError(said)
                    raise model_failure(endpoint, fault)
                continue
            if len(tried) > 1:
                _learned[server] = dialect
            reply, thought = read_reply(endpoint, response, everything, price)
            spent += reply.usage
            dialect = replace(dialect, room=THINKING_TOKENS)
            if not (reply.cut and thought) or self._parameters(dialect, max_tokens, json) in tried:
                return replace(reply, usage=spent)

    def _parameters(self, dialect: Dialect, max_tokens: int, json: bool) -> dict[str, Any]:
        thinking = self.endpoint.settings.thinking
        limit = max_tokens + (THINKING_TOKENS if thinking else dialect.room)
        parameters: dict[str, Any] = {dialect.limit_parameter: min(limit, dialect.ceiling or limit)}
        if json and dialect.json_mode:
            parameters["response_format"] = {"type": "json_object"}
        preset = self.preset
        ways = [preset.thinking_on, preset.other_thinking_on] if thinking else [preset.thinking_off]
        if dialect.thinking_switch < len(ways):
            parameters |= ways[dialect.thinking_switch]
        return parameters

    def _send(
        self, messages: list[dict[str, Any]], parameters: dict[str, Any], deadline: float
    ) -> httpx2.Response:
        endpoint = self.endpoint
        client = _client(
            endpoint.base_url, endpoint.key, endpoint.proxy, self.preset.prefix == "OPENAI"
        )
        body = {"model": self.model, "messages": messages}
        try:
            # The typed call takes an HTML page or an error inside a 200 for a completion.
            return client.post(
                "/chat/completions",
                cast_to=httpx2.Response,
                body=body | parameters,
                options={"timeout": max(deadline - time.monotonic(), 0.001)},
            )
        except openai.APIStatusError as error:
            return error.response
        except openai.APIConnectionError as error:
            if not isinstance(error.__cause__, httpx2.ReadTimeout):
                raise endpoint.unreachable(error.__cause__ or error) from None
            raise TransientError(
                Message(
                    "provider_model_timeout",
                    name=self.name,
                    seconds=endpoint.settings.model_timeout,
                )
            ) from None


def _rejects_picture(fault: Fault) -> bool:
    """Models without vision share no wording, so any rejection with no other cause counts."""
    return is_unexplained(fault) or (
        fault.status in (200, 404, 415, 500, 501) and bool(fault.says(ABOUT_PICTURES))
    )


@lru_cache(maxsize=32)
def _client(base_url: str, key: str, proxy: str | None, is_openai: bool) -> openai.OpenAI:
    # The SDK fills whatever it is not given from OPENAI_* variables, for any base URL.
    key = key or "none"
    headers: dict[str, Any] = {}
    if not is_openai:
        lines = os.environ.get("OPENAI_CUSTOM_HEADERS", "").split("\n")
        names = [line.partition(":")[0].strip() for line in lines if ":" in line]
        private = ["OpenAI-Organization", "OpenAI-Project", *names]
        headers = {name: openai.omit for name in private if name.lower() != "authorization"}
    return openai.OpenAI(
        api_key=key,
        admin_api_key="",
        base_url=base_url.removesuffix("/chat/completions"),
        default_headers=headers | {"Authorization": f"Bearer {key}"},
        max_retries=0,
        http_client=api_client(proxy),
    )
