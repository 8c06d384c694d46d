"""Lists the model providers and search engines, with their prices. Importing this is quick."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta, timezone

from deep_research.core.options import FILES_ENGINE, MCP_PREFIX, Options, SearchConfig
from deep_research.core.settings import Settings
from deep_research.errors import InputError
from deep_research.messages import Message

EXTRACTIVE = "extractive"
"""This provider quotes local documents. It has no chat model."""
DEFAULT_SEARCH = "baidu_tavily"
THINKING_TOKENS = 32_000
"""Thinking gets this much room on top of `max_tokens`."""
BEIJING = timezone(timedelta(hours=8))


@dataclass(frozen=True)
class Service:
    """A service has an address, and a prefix for the variables that set its key and address."""

    prefix: str
    base_url: str | None
    needs_key: bool = True

    @property
    def variables(self) -> tuple[str, ...]:
        return self.key_variable, self.url_variable

    @property
    def key_variable(self) -> str:
        return f"{self.prefix.removesuffix('_API')}_API_KEY"

    @property
    def url_variable(self) -> str:
        return f"{self.prefix}_BASE_URL"


@dataclass(frozen=True)
class Keyless(Service):
    """This kind of service has no key at all."""

    needs_key: bool = False

    @property
    def variables(self) -> tuple[str, ...]:
        return (self.url_variable,)


@dataclass(frozen=True)
class Price:
    """Prices are in US dollars per million tokens."""

    cached: float
    prompt: float
    completion: float
    half_off_peak: bool = False

    def cost(self, cached: int, uncached: int, completion: int, at: datetime) -> float:
        full = (cached * self.cached + uncached * self.prompt + completion * self.completion) / 1e6
        local = at.astimezone(BEIJING)
        peak = local.weekday() < 5 and (9 <= local.hour < 12 or 14 <= local.hour < 18)
        return full / 2 if self.half_off_peak and not peak else full


@dataclass(frozen=True)
class Preset(Service):
    """A preset describes an OpenAI-compatible chat API and its quirks."""

    default_model: str | None = None
    json_mode: bool = True
    limit_parameter: str = "max_tokens"
    thinking_off: Mapping[str, object] = field(default_factory=dict)
    thinking_on: Mapping[str, object] = field(default_factory=dict)
    other_thinking_on: Mapping[str, object] = field(default_factory=dict)
    """This is for the provider's models that reject `thinking_on`."""
    prices: Mapping[str, Price] = field(default_factory=dict)
    free: bool = False


def _typed_thinking(prefix: str, base_url: str) -> Preset:
    off, on = ({"thinking": {"type": state}} for state in ("disabled", "enabled"))
    return Preset(prefix, base_url, thinking_off=off, thinking_on=on)


def _flagged_thinking(prefix: str, base_url: str) -> Preset:
    off, on = ({"enable_thinking": state} for state in (False, True))
    return Preset(prefix, base_url, thinking_off=off, thinking_on=on)


_FLASH = Price(0.006, 0.30, 1.20, half_off_peak=True)
_NO_EFFORT = {"reasoning_effort": "none"}
_TEMPLATE_OFF = {"chat_template_kwargs": {"enable_thinking": False}}
_TEMPLATE_ON = {"chat_template_kwargs": {"enable_thinking": True}}

MODEL_PROVIDERS: dict[str, Preset] = {
    "deepseek": Preset(
        "DEEPSEEK",
        "https://api.deepseek.com",
        default_model="deepseek-flash",
        thinking_off={"thinking": {"type": "disabled"}},
        thinking_on={"thinking": {"type": "enabled"}},
        prices={
            "deepseek-flash": _FLASH,
            "deepseek-v4-flash": _FLASH,
            "deepseek-v4-pro": Price(0.044, 1.32, 3.96, half_off_peak=True),
        },
    ),
    "openai": Preset(
        "OPENAI",
        "https://api.openai.com/v1",
        limit_parameter="max_completion_tokens",
        thinking_off=_NO_EFFORT,
        thinking_on={"reasoning_effort": "medium"},
    ),
    "anthropic": Preset(
        "ANTHROPIC",
        "https://api.anthropic.com/v1",
        json_mode=False,
        thinking_on={"thinking": {"type": "enabled", "budget_tokens": THINKING_TOKENS}},
        other_thinking_on={"thinking": {"type": "adaptive"}},
        thinking_off={"thinking": {"type": "disabled"}},
    ),
    "gemini": Preset(
        "GEMINI", "https://generativelanguage.googleapis.com/v1beta/openai", thinking_off=_NO_EFFORT
    ),
    "qwen": _flagged_thinking("DASHSCOPE", "https://dashscope.aliyuncs.com/compatible-mode/v1"),
    "moonshot": _typed_thinking("MOONSHOT", "https://api.moonshot.cn/v1"),
    "zhipu": _typed_thinking("ZHIPUAI", "https://open.bigmodel.cn/api/paas/v4"),
    "zai": _typed_thinking("ZAI", "https://api.z.ai/api/paas/v4"),
    "doubao": _typed_thinking("ARK", "https://ark.cn-beijing.volces.com/api/v3"),
    "siliconflow": _flagged_thinking("SILICONFLOW", "https://api.siliconflow.cn/v1"),
    "openrouter": Preset(
        "OPENROUTER",
        "https://openrouter.ai/api/v1",
        thinking_off={"reasoning": {"enabled": False}},
        thinking_on={"reasoning": {"enabled": True}},
    ),
    "ollama": Preset(
        "OLLAMA", "http://localhost:11434/v1", needs_key=False, free=True, thinking_off=_NO_EFFORT
    ),
    "llamacpp": Preset(
        "LLAMACPP",
        "http://localhost:8080/v1",
        needs_key=False,
        free=True,
        default_model="default",  # It serves the model it was started with, whatever the name.
        thinking_off=_TEMPLATE_OFF,
        thinking_on=_TEMPLATE_ON,
    ),
    "vllm": Preset(
        "VLLM",
        "http://localhost:8000/v1",
        needs_key=False,
        free=True,
        thinking_off=_TEMPLATE_OFF,
        thinking_on=_TEMPLATE_ON,
    ),
    "openai_compatible": Preset("OPENAI_COMPATIBLE", None, needs_key=False),
}

SEARCH_ENGINES: dict[str, tuple[Service, ...]] = {
    "baidu": (
        Service("BAIDU", "https://www.baidu.com", needs_key=False),
        Service("BAIDU_API", "https://qianfan.baidubce.com"),
    ),
    "tavily": (Service("TAVILY", "https://api.tavily.com"),),
    "deepseek": (MODEL_PROVIDERS["deepseek"],),
    "bocha": (Service("BOCHA", "https://api.bochaai.com"),),
    "zhipu": (MODEL_PROVIDERS["zhipu"],),
    "brave": (Service("BRAVE", "https://api.search.brave.com"),),
    "exa": (Service("EXA", "https://api.exa.ai"),),
    "openalex": (Service("OPENALEX", "https://api.openalex.org", needs_key=False),),
    "pubmed": (Service("PUBMED", "https://eutils.ncbi.nlm.nih.gov", needs_key=False),),
    "searxng": (Keyless("SEARXNG", None),),
    "arxiv": (Keyless("ARXIV", "https://export.arxiv.org"),),
    "duckduckgo": (Keyless("DUCKDUCKGO", "https://html.duckduckgo.com"),),
    FILES_ENGINE: (),
}
"""Each name but `local` is a module in `search` with `open_engine(config, settings)`."""

YUAN = 0.14
"""A yuan is worth roughly this many US dollars."""
SEARCH_USD = {
    "tavily": 0.008,
    "deepseek": 0.75 / 1000,
    "bocha": 0.036 * YUAN,
    "zhipu": 0.05 * YUAN,
    "brave": 0.005,
    "exa": 0.007,
    "openalex": 0.001,
}
"""These are the list prices of a plain search. `search_price` allows for the options."""
FETCH_USD = {"deepseek": 0.75 / 1000, "tavily": 0.008 / 5}
"""These providers fetch a page at this list price. The cheaper one comes first."""

ENGINES = (DEFAULT_SEARCH, *SEARCH_ENGINES)
INTERNATIONAL = ("tavily", "brave", "exa")
"""These engines cover the same ground, so only the first with a key joins the default search."""
STAND_INS = ("deepseek", "zhipu")
"""These model providers also sell searches."""
STRICT = {"bocha", "zhipu", "brave", "exa", "openalex", "pubmed"}
"""Tavily's options are refused for a report that has only these. The other engines ignore them."""


def primary_engines(options: Options, settings: Settings) -> list[str]:
    """Return the engines that every query goes to, each once."""
    keyed = [name for name in INTERNATIONAL if has_key(name, settings)]
    chinese = ["baidu", "bocha"] if has_key("bocha", settings) else ["baidu"]
    names = []
    for name in options.engines:
        names += [*chinese, *keyed[:1]] if name == DEFAULT_SEARCH else [name]
    return list(dict.fromkeys(names))


def fallback_engine(options: Options, settings: Settings) -> str | None:
    """Return the engine that stands in when the default search fails, if there is one.

    It costs money, so it can be turned off. It is always one of the report's model providers, so
    that queries go only where the report's text already goes.
    """
    if not settings.search_fallback or options.engines != [DEFAULT_SEARCH]:
        return None
    providers = (options.planner_provider, options.writer_provider)
    return next((name for name in STAND_INS if name in providers), None)


def fetching_provider(options: Options, settings: Settings) -> str | None:
    """Return the provider that fetches a found page which we can't read, if there is one.

    It is one that the report already uses, so that nobody new learns what is being researched.
    """
    if not settings.search_fallback or not options.web_engines:
        return None
    used = (options.planner_provider, options.writer_provider, *primary_engines(options, settings))
    return next((name for name in FETCH_USD if name in used), None)


def has_key(engine: str, settings: Settings) -> bool:
    return any(settings.get(service.key_variable) for service in SEARCH_ENGINES.get(engine, ()))


def search_price(engine: str, config: SearchConfig, settings: Settings) -> float | None:
    """Return the list price of one search in US dollars, or None if it is unknown."""
    price = SEARCH_USD.get(engine, 0.0)
    match engine:
        case "baidu" if has_key(engine, settings):
            return None
        case "tavily" if config.search_depth == "advanced":
            return 2 * price
        case "exa":
            return price + 0.001 * max(config.max_results - 10, 0)
    return price


def check_options(options: Options) -> None:
    """Refuse options that no worker could carry out. A wrong value is not repeated."""
    engines = options.engines
    if not engines or not all(name in ENGINES or name.startswith(MCP_PREFIX) for name in engines):
        raise InputError(Message("option_unknown_engine", names=(*ENGINES, f"{MCP_PREFIX}NAME")))
    for role, provider, model in (
        ("planner", options.planner_provider, options.planner_model),
        ("writer", options.writer_provider, options.writer_model),
    ):
        if provider == EXTRACTIVE:
            if options.web_engines or options.mcp_servers:
                raise InputError(Message("option_extractive_needs_local", provider=EXTRACTIVE))
        elif provider not in MODEL_PROVIDERS:
            raise InputError(
                Message("option_unknown_provider", role=role, names=(*MODEL_PROVIDERS, EXTRACTIVE))
            )
        elif not (model or MODEL_PROVIDERS[provider].default_model):
            raise InputError(
                Message("option_model_needed", provider=provider, role=role, variable=role.upper())
            )
    config = options.search_api_config
    if options.searches_files and not config.paths:
        raise InputError(Message("option_paths_needed"))
    for name, plain in (("search_depth", "basic"), ("topic", "general")):
        if getattr(config, name) not in (None, plain) and set(engines) <= STRICT:
            raise InputError(Message("engine_option_refused", option=name, names=tuple(engines)))


def provider_variables() -> tuple[str, ...]:
    """Return every variable that holds the key or the base URL of a model provider or an engine."""
    services = [*MODEL_PROVIDERS.values(), *(s for group in SEARCH_ENGINES.values() for s in group)]
    return tuple(dict.fromkeys(n for s in services for n in s.variables))
