"""Holds an API's address and key, and turns its failures into errors that say what to do."""

import json
import math
import re
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, Self

import httpx2

from deep_research.core.settings import Settings
from deep_research.errors import (
    ConfigError,
    ContentRefusedError,
    CredentialError,
    DeepResearchError,
    TransientError,
)
from deep_research.evidence.text import one_line, shorten
from deep_research.messages import Message
from deep_research.providers.catalog import Service
from deep_research.providers.http import TOO_LARGE, ReplyTooLargeError, proxy_for

LONGEST_WAIT = 600
"""A service that asks for a wait of more seconds is tried again after these, and may ask again."""
EARLIEST_TIMESTAMP = 10**9
"""As a delay this is 31 years, and as a time it is in 2001."""
# Vendors share neither statuses nor codes, so these match a fault's codes and message together.
SPENT = re.compile(
    r"code=1113\b|insufficient[_ ](quota|balance|credit|funds)|exceeded_current_quota|arrearage"
    r"|balance (is )?(too low|insufficient|not enough)|account_?overdue|余额不足|欠费"
)
QUOTA_SPENT = re.compile(
    r"code=(1304|1308|1310|setlimitexceeded)\b|quota=\w+perday|free-models-per-day"
    r"|exhausted its free trial"
)
"""These come as a 429, like throttling, but last for hours or until the user raises a limit."""
MODERATED = re.compile(
    r"code=1301\b|content exists risk|content[_ ](filter|policy|management policy)"
    r"|data_?inspection_?failed|sensitivecontentdetected|textriskdetection|was flagged|敏感内容"
)
BAD_KEY = re.compile(
    r"code=216003\b|(invalid|incorrect|valid)[_ ]api[_ ]key|api[_ ]key[_ ](is )?(not valid|invalid)"
    r"|authentication[_ ](fails|failed|error)"
)


@dataclass(frozen=True)
class Fault:
    """A fault is what a service said was wrong, in whichever shape.

    It is not safe to show as it is.
    """

    status: int
    message: str = field(repr=False)
    codes: str = ""
    retry_after: float = 0

    @classmethod
    def read(cls, response: httpx2.Response, details: Any = None) -> Self:
        """Read the fault in a response.

        `details` is the part of the body that holds the error, if that is not all of it.
        """
        details = details or json_body(response)
        if details is None:
            details = re.sub(r"<[^<>]*>", " ", response.text[:5000])
        details = _unwrapped(details)
        status = response.status_code
        inner = str(details.get("code") or details.get("status"))
        if status == 200 and re.fullmatch(r"[45]\d\d", inner):
            status = int(inner)
        codes = " ".join(f"{k}={details[k]}" for k in ("code", "type", "param") if details.get(k))
        message = str(details.get("message") or details.get("detail") or details or "")
        match details:
            case {"details": list(parts)}:  # Only there does Gemini say which quota it means.
                quotas = re.findall(r"'quotaId': '(\w+)", str(parts))
                codes += "".join(f" quota={quota}" for quota in quotas)
            case {"metadata": {"raw": raw}} if raw:  # OpenRouter's own message names no cause.
                with suppress(TypeError, ValueError, RecursionError):
                    raw = json.loads(raw)
                message += f": {_unwrapped(raw).get('message') or raw}"
        return cls(status, message, codes, _retry_after(response.headers.get("Retry-After", "")))

    def says(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        return pattern.search(f"{self.codes} {self.message[:5000]}".lower())


def _unwrapped(details: Any) -> dict[str, Any]:
    if isinstance(details, list) and details:
        details = details[0]
    for wrapper in ("detail", "error"):
        if isinstance(details, dict) and details.get(wrapper) and "message" not in details:
            details = details[wrapper]
    return details if isinstance(details, dict) else {"message": details}


def json_body(response: httpx2.Response) -> Any:
    """Parse the body, or return None if it is not JSON.

    Raw control characters, which Baidu sends, are accepted.
    """
    try:
        return json.loads(response.content.decode("utf-8-sig", "replace"), strict=False)
    except (ValueError, RecursionError):
        return None


def _retry_after(value: str) -> float:
    """Return the seconds to wait.

    Some gateways send the time of their reset in place of a delay.
    """
    now = datetime.now(UTC)
    try:
        seconds = float(value)
    except ValueError:
        try:
            when = parsedate_to_datetime(value)
        except (ValueError, OverflowError):
            return 0
        seconds = (when.replace(tzinfo=when.tzinfo or UTC) - now).total_seconds()
    else:
        if seconds >= EARLIEST_TIMESTAMP * 1000:
            seconds /= 1000
        if seconds >= EARLIEST_TIMESTAMP:
            seconds -= now.timestamp()
    return min(max(seconds, 0), LONGEST_WAIT) if math.isfinite(seconds) else 0


@dataclass(frozen=True)
class Endpoint:
    """An endpoint is an API as the user set it up.

    Every error made here begins with `name` and holds no part of the key.
    """

    name: str
    service: Service
    base_url: str = field(repr=False)
    key: str = field(repr=False)
    settings: Settings = field(repr=False)

    @classmethod
    def open(cls, name: str, service: Service, settings: Settings) -> Self:
        key = settings.get(service.key_variable) or ""
        base_url = settings.get(service.url_variable) or service.base_url or ""
        if service.needs_key and not key:
            raise CredentialError(
                Message(
                    "provider_key_missing",
                    name=name,
                    key=service.key_variable,
                    where=settings.where(service.key_variable),
                )
            )
        if not re.fullmatch(r"[!-~]*", key):
            raise CredentialError(
                Message(
                    "provider_key_malformed",
                    name=name,
                    key=service.key_variable,
                    where=settings.where(service.key_variable),
                )
            )
        if not _is_base_url(base_url):
            raise ConfigError(
                Message(
                    "provider_address_invalid",
                    name=name,
                    variable=service.url_variable,
                    state=Message("provider_address_malformed")
                    if base_url
                    else Message("provider_address_unset"),
                    address=service.base_url or "http://localhost:8000/v1",
                    where=settings.where(service.url_variable),
                )
            )
        return cls(name, service, base_url.rstrip("/"), key, settings)

    @property
    def address(self) -> str:
        """Return the base URL without the path or the user, where some gateways keep a secret."""
        url = httpx2.URL(self.base_url)
        return f"{url.scheme}://{url.netloc.decode()}"

    @property
    def proxy(self) -> str | None:
        return proxy_for(self.base_url, self.settings)

    def quote(self, text: str) -> str:
        """Make outside text safe to show. Vendors echo keys whole, masked or by their ends."""
        text = one_line(self.settings.redact(text))[:2000]
        pieces = [self.key[i : i + 8] for i in range(len(self.key) - 7)]
        ending = self.key[-4:] if pieces else None

        def hide(word: re.Match[str]) -> str:
            masked = "***" in word[0] or word[0].startswith(("sk-", "tvly-"))
            echoed = (ending and ending in word[0]) or any(p in word[0] for p in pieces)
            return "[hidden]" if masked or echoed else word[0]

        return shorten(re.sub(r"[\w*./+=-]+", hide, text, flags=re.ASCII), 80)

    def said(self, fault: Fault) -> str:
        reason = self.quote(fault.message)
        return f"(HTTP {fault.status}: {reason})" if reason else f"(HTTP {fault.status})"

    def failure(self, fault: Fault) -> DeepResearchError:
        """Return the error for a fault, by the causes that models and engines have in common."""
        name, said = self.name, self.said(fault)
        if fault.status == 402 or fault.says(SPENT):
            return ConfigError(Message("provider_balance_spent", name=name, said=said))
        if fault.says(QUOTA_SPENT):
            return ConfigError(Message("provider_quota_spent", name=name, said=said))
        if fault.says(MODERATED):
            return ContentRefusedError(Message("provider_moderated", name=name, said=said))
        if fault.status in (401, 403) or fault.says(BAD_KEY):
            return self._key_refused(fault)
        if fault.status == 429:
            return TransientError(
                Message("provider_limiting", name=name, said=said), fault.retry_after
            )
        if fault.status in (200, 408, 409, 425) or fault.status >= 500:
            return TransientError(Message("provider_busy", name=name, said=said), fault.retry_after)
        if fault.status in (404, 405) or fault.status < 400:
            return ConfigError(
                Message(
                    "provider_no_api",
                    name=name,
                    address=self.address,
                    said=said,
                    variable=self.service.url_variable,
                )
            )
        return ConfigError(
            Message("provider_rejected", name=name, said=said, variable=self.service.url_variable)
        )

    def _key_refused(self, fault: Fault) -> CredentialError:
        key = self.service.key_variable
        # Only a 403 has more to tell, such as a region that is not served.
        said = self.said(fault) if fault.status == 403 else f"(HTTP {fault.status})"
        return CredentialError(
            Message(
                "provider_key_refused" if self.key else "provider_key_wanted",
                name=self.name,
                address=self.address,
                key=key,
                said=said,
                where=self.settings.where(key),
            )
        )

    def unreachable(self, error: BaseException) -> TransientError:
        """Return the error for a request that got no whole reply."""
        route = Message("provider_proxied", address=self.address) if self.proxy else self.address
        said = self.quote(str(error)) or type(error).__name__
        return TransientError(
            Message(
                "provider_unreachable",
                name=self.name,
                route=route,
                cause=TOO_LARGE if isinstance(error, ReplyTooLargeError) else said,
                variable=self.service.url_variable,
            )
        )

    def garbled(self) -> TransientError:
        return TransientError(
            Message(
                "provider_garbled",
                name=self.name,
                address=self.address,
                variable=self.service.url_variable,
            )
        )


def _is_base_url(text: str) -> bool:
    with suppress(httpx2.InvalidURL, ValueError):
        url = httpx2.URL(text)
        host = url.raw_host.decode()
        plain = re.fullmatch(r"[\w.:-]+", host) and not re.search(r"[\s?#]", text)
        reachable = url.scheme in ("http", "https") and (url.port or 0) < 65536
        return bool(plain and reachable and host.encode("idna"))
    return False
