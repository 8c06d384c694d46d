import json
import socket
import traceback
from concurrent.futures import ThreadPoolExecutor

import pytest
from freezegun import freeze_time
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from providers.stub import KEY, hang_up, reply, serving, settings_for, trickle

from deep_research.errors import (
    ConfigError,
    ContentRefusedError,
    CredentialError,
    DeepResearchError,
    PromptTooLongError,
    TransientError,
)
from deep_research.providers.catalog import MODEL_PROVIDERS, THINKING_TOKENS
from deep_research.providers.models import chat


def answer(content="Hello", reason="stop", **more):
    return reply({"choices": [{"message": {"content": content}, "finish_reason": reason}]} | more)


def error(status, message, code=None, **headers):
    return reply({"error": {"message": message, "code": code}}, status, **headers)


def routed(status, raw):
    """As OpenRouter passes on another provider's error."""
    details = {"message": "Provider returned error", "code": status, "metadata": {"raw": raw}}
    return reply({"error": details}, status)


def geminis_quota(period):
    violation = {"quotaId": f"GenerateRequestsPer{period}PerProjectPerModel-FreeTier"}
    details = [{"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [violation]}]
    fault = {"code": 429, "message": "You exceeded your current quota", "details": details}
    return reply([{"error": fault | {"status": "RESOURCE_EXHAUSTED"}}], 429)


def delta(reason=None, **fields):
    return {"choices": [{"index": 0, "delta": fields, "finish_reason": reason}]}


def stream(*chunks, label="text/event-stream"):
    events = (f"data: {c if isinstance(c, str) else json.dumps(c)}\n\n" for c in chunks)
    return reply(": keep-alive\n\n" + "".join(events), Content_Type=label)


def limits(server):
    return [request.body["max_tokens"] for request in server.requests]


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(chat, "_learned", {})
    with serving() as server:
        yield server


@pytest.fixture
def ask(server, tmp_path):
    def ask(*script, provider="deepseek", model=None, json=False, **variables):
        preset, server.script = MODEL_PROVIDERS[provider], list(script)
        given = {preset.key_variable: KEY, preset.url_variable: f"{server.url}/v1/"} | variables
        name = model or preset.default_model or "some-model"
        opened = chat.open_model(provider, name, settings_for(tmp_path, **given))
        return opened.complete("Say hello", max_tokens=100, json=json)

    return ask


def test_request_to_deepseek(ask, server):
    assert ask(answer(), json=True).text == "Hello"
    (request,) = server.requests
    assert request.path == "/v1/chat/completions"
    assert request.body == {
        "model": "deepseek-flash",
        "messages": [{"role": "user", "content": "Say hello\n\nReply in JSON."}],
        "max_tokens": 100,
        "response_format": {"type": "json_object"},
        "thinking": {"type": "disabled"},
    }


def test_thinking_gets_room_of_its_own(ask, server):
    ask(answer(), DEEP_RESEARCH_THINKING="true")
    body = server.requests[0].body
    assert (body["max_tokens"], body["thinking"]) == (100 + THINKING_TOKENS, {"type": "enabled"})


@pytest.mark.parametrize("provider", MODEL_PROVIDERS)
def test_every_preset_sends_its_own_key(ask, server, provider):
    ask(answer(), provider=provider, json=True)
    (request,) = server.requests
    assert request.headers.get_all("Authorization") == [f"Bearer {KEY}"]
    assert request.body["max_completion_tokens" if provider == "openai" else "max_tokens"] == 100
    assert ("response_format" in request.body) == (provider != "anthropic")


def test_nothing_of_openai_reaches_another_provider(ask, server, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "private")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gate: private\nauthorization: private")
    chat._client.cache_clear()
    assert ask(answer(), provider="ollama", OLLAMA_API_KEY="").usage.cost_usd == 0
    assert "private" not in str(server.requests[0].headers)


@pytest.mark.parametrize(
    ("variables", "kind", "words"),
    [
        ({"DEEPSEEK_API_KEY": ""}, CredentialError, r"worker process.*DEEPSEEK_API_KEY.*\.env"),
        ({"DEEPSEEK_API_KEY": "sk-密钥"}, CredentialError, "DEEPSEEK_API_KEY.*non-ASCII"),
        *(
            ({"DEEPSEEK_BASE_URL": url}, ConfigError, "DEEPSEEK_BASE_URL is malformed")
            for url in ("localhost:80", "http://", "http://a:b", "http://[", "http://a..b", "a b")
        ),
    ],
)
def test_bad_settings_fail_on_opening(tmp_path, variables, kind, words):
    settings = settings_for(tmp_path, **{"DEEPSEEK_API_KEY": KEY} | variables)
    with pytest.raises(kind, match=words):
        chat.open_model("deepseek", None, settings)


def test_generic_provider_needs_an_address(tmp_path):
    with pytest.raises(ConfigError, match="OPENAI_COMPATIBLE_BASE_URL is not set"):
        chat.open_model("openai_compatible", "m", settings_for(tmp_path))


@pytest.mark.parametrize(
    ("step", "kind", "words"),
    [
        (error(429, "Rate limit on tokens per min. See /billing"), TransientError, "limiting"),
        (error(408, "slow"), TransientError, "408"),
        (error(500, "context deadline exceeded"), TransientError, "500"),
        (reply("<h1>No load balancer</h1>", 502), TransientError, "No load balancer"),
        (hang_up, TransientError, "no answer"),
        (reply("\n\n"), TransientError, "unexpected shape"),
        (reply("<html>Sign in</html>"), TransientError, "unexpected shape"),
        (reply({"choices": []}), TransientError, "unexpected shape"),
        (reply({"choices": [{}]}), TransientError, "unexpected shape"),
        (reply("not gzip", Content_Encoding="gzip"), TransientError, "no answer"),
        (answer("Half", "aborted"), TransientError, "interrupted"),
        (answer("Half", "insufficient_system_resource"), TransientError, "interrupted"),
        (error(200, "Upstream fell over"), TransientError, "fell over"),
        (error(401, "Authentication Fails"), CredentialError, "DEEPSEEK_API_KEY"),
        (error(403, "Region not served"), CredentialError, "DEEPSEEK_API_KEY.*Region"),
        (reply([{"error": {"message": "API key not valid"}}], 400), CredentialError, "API_KEY"),
        (error(200, "No auth", 401), CredentialError, "DEEPSEEK_API_KEY"),
        (geminis_quota("Minute"), TransientError, "limiting"),
        (geminis_quota("Day"), ConfigError, "quota is spent"),
        (error(429, "并发数过高", "1302"), TransientError, "limiting"),
        (error(429, "该 API 已达今日调用次数限额", "1304"), ConfigError, "quota is spent"),
        (
            error(429, "The model service has been paused.", "SetLimitExceeded"),
            ConfigError,
            "quota",
        ),
        (error(429, "Rate limit exceeded: free-models-per-day", 429), ConfigError, "quota"),
        (error(402, "Pay up"), ConfigError, "balance"),
        (error(429, "请充值", "1113"), ConfigError, "balance"),
        (error(429, "Quota exceeded", "insufficient_quota"), ConfigError, "balance"),
        (error(400, "Your credit balance is too low"), ConfigError, "balance"),
        (reply({"choices": [{"error": {"code": 402, "message": "x"}}]}), ConfigError, "balance"),
        (error(400, "The supported API model names are a, b"), ConfigError, "a, b.*writer_model"),
        (reply({"error": "model 'x' not found"}, 404), ConfigError, "writer_model"),
        (reply("404 page not found", 404), ConfigError, "DEEPSEEK_BASE_URL"),
        (reply("", 301, Location="/elsewhere"), ConfigError, "DEEPSEEK_BASE_URL"),
        (error(403, "Request failed.", "AccountOverdueError"), ConfigError, "balance"),
        (error(404, "The model or endpoint m does not exist"), ConfigError, "writer_model"),
        (error(400, "Failed.", "SensitiveContentDetected"), ContentRefusedError, "moderation"),
        (error(400, "Failed.", "InputTextRiskDetection"), ContentRefusedError, "moderation"),
        (
            error(429, "Your account [1] has exhausted its free trial quota", "QuotaExceeded"),
            ConfigError,
            "quota is spent",
        ),
        # Doubao gives the same code for a full queue.
        (
            error(429, "The request has exceeded the quota.", "QuotaExceeded"),
            TransientError,
            "limit",
        ),
        (error(400, "Total tokens exceed max message tokens"), PromptTooLongError, "large"),
        (routed(429, "m is rate-limited upstream"), TransientError, "error: m is rate-limited"),
        (
            routed(400, '{"error": {"message": "Prompt is too long"}}'),
            PromptTooLongError,
            ": Prompt",
        ),
        (routed(502, {"error": {"message": "Overloaded"}}), TransientError, "error: Overloaded"),
        (stream(delta(content="Half")), TransientError, "unexpected shape"),
        (stream("[1]", "[DONE]"), TransientError, "unexpected shape"),
        (
            stream(delta(content="a"), {"error": {"code": 402, "message": "x"}}),
            ConfigError,
            "balance",
        ),
        (error(400, "maximum context length is 9; lower max_tokens"), PromptTooLongError, "large"),
        (error(400, "No room", "exceed_context_size_error"), PromptTooLongError, "large"),
        (reply("", 413), PromptTooLongError, "large"),
        (error(429, "Request too large for m on tokens per min"), PromptTooLongError, "large"),
        (error(400, "Content Exists Risk"), ContentRefusedError, "moderation"),
        (error(400, "High risk", "content_filter"), ContentRefusedError, "moderation"),
        (error(200, "Content Exists Risk"), ContentRefusedError, "moderation"),
        (answer(None, "content_filter: PROHIBITED_CONTENT"), ContentRefusedError, "moderation"),
        (answer("", "content_filter"), ContentRefusedError, "moderation"),
    ],
)
def test_failures_are_sorted_by_cause_and_not_retried(ask, server, step, kind, words):
    with pytest.raises(DeepResearchError, match=f"^deepseek/deepseek-flash: .*{words}") as failure:
        ask(step)
    assert (type(failure.value), len(server.requests)) == (kind, 1)


@pytest.mark.parametrize(
    ("header", "seconds"),
    [
        ("7", 7),
        ("300", 300),
        ("Mon, 02 Mar 2026 00:00:30 GMT", 30),
        ("soon", 0),
        ("inf", 0),
        ("86400", 600),
        ("1e300", 600),
        ("Fri, 31 Dec 9999 00:00:00 GMT", 600),
        # The time of the reset, in seconds or milliseconds: soon, past, and far off.
        ("1772409645", 45),
        ("1772409645500", 45.5),
        ("1772409000", 0),
        ("1772409000000", 0),
        ("1872409600", 600),
    ],
)
def test_retry_after(ask, header, seconds):
    with freeze_time("2026-03-02", ignore=["openai"]), pytest.raises(TransientError) as failure:
        ask(error(429, "Busy", Retry_After=header))
    assert failure.value.retry_after == seconds


@pytest.mark.parametrize("status", [200, 400, 401, 403, 500])
@pytest.mark.parametrize("echo", [KEY, f"****{KEY[-4:]}", f"{KEY[:7]}...", KEY[3:14]])
def test_no_part_of_a_key_is_shown(ask, status, echo):
    with pytest.raises(DeepResearchError) as failure:
        ask(error(status, f"Your key: {echo} is odd. " + "More. " * 500))
    shown = "".join(traceback.format_exception(failure.value))
    assert not any(KEY[i : i + 4] in shown for i in range(len(KEY) - 3))
    assert len(str(failure.value)) < 700


def test_refused_connection_names_the_address(ask):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}"
        with pytest.raises(TransientError, match=f"{url}.*OLLAMA_BASE_URL"):
            ask(provider="ollama", OLLAMA_BASE_URL=f"{url}/v1")


@pytest.mark.slow
def test_keep_alive_bytes_do_not_extend_the_deadline(ask, server):
    with pytest.raises(TransientError, match="DEEP_RESEARCH_MODEL_TIMEOUT"):
        ask(trickle, DEEP_RESEARCH_MODEL_TIMEOUT="0.5")
    assert server.abandoned.wait(10)


def test_rejected_parameters_are_dropped_and_remembered(ask, server):
    ask(
        reply({"detail": "Unsupported fields in the request: {'response_format'}"}, 422),
        error(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."),
        error(400, "Unrecognized request argument supplied: thinking"),
        error(400, "Invalid max_tokens value, the valid range of max_tokens is [1, 64]"),
        answer(),
        json=True,
    )
    ask(answer(), json=True)
    *_, last, again = (request.body for request in server.requests)
    assert len(server.requests) == 6 and last == again
    assert set(last) == {"model", "messages", "max_completion_tokens"}
    assert last["max_completion_tokens"] == 64


@pytest.mark.parametrize(
    ("provider", "refusal"),
    [
        (
            "gemini",
            reply(
                [
                    {
                        "error": {
                            "code": 400,
                            "message": "Request contains an invalid argument.",
                            "status": "INVALID_ARGUMENT",
                        }
                    }
                ],
                400,
            ),
        ),
        ("zhipu", error(400, "该模型始终思考，不支持关闭思考；请使用 low、high 或 max。", "1210")),
    ],
)
def test_a_refusal_to_stop_thinking_needs_no_known_wording(ask, server, provider, refusal):
    ask(refusal, answer(), provider=provider)
    ask(answer(), provider=provider)
    assert [len(request.body) for request in server.requests] == [4, 3, 3]


def test_claude_is_asked_to_think_in_whichever_way_it_takes(ask, server):
    refusal = error(400, '"thinking.type.enabled" is not supported for this model.')
    ask(refusal, answer(), provider="anthropic", DEEP_RESEARCH_THINKING="true")
    ask(answer(), provider="anthropic", DEEP_RESEARCH_THINKING="true")
    ask(answer(), provider="anthropic")
    sent = [request.body["thinking"]["type"] for request in server.requests]
    assert sent == ["enabled", "adaptive", "adaptive", "disabled"]


def test_the_switch_is_kept_if_it_was_not_the_cause(ask, server):
    with pytest.raises(ConfigError, match="Bad parameter"):
        ask(error(422, "Bad parameter"))
    ask(answer(), provider="deepseek")
    assert ["thinking" in request.body for request in server.requests] == [True, False, True]


@pytest.mark.parametrize(
    "starved",
    [
        answer("", "length"),
        answer("<think>Well.</think>Hel", "length"),
        answer("Hel", "length", usage={"completion_tokens_details": {"reasoning_tokens": 99}}),
        answer(
            "Hel", "length", usage={"prompt_tokens": 3, "completion_tokens": 1, "total_tokens": 103}
        ),
        reply({"choices": [{"finish_reason": "length", "index": 0}]}),
        stream(delta(reasoning_content="Well."), delta("length", content="Hel")),
    ],
)
def test_a_model_that_thinks_unasked_gets_room_from_then_on(ask, server, starved):
    result = ask(starved, answer())
    assert (result.text, result.cut, result.usage.model_calls) == ("Hello", False, 2)
    ask(answer())
    assert limits(server) == [100, 100 + THINKING_TOKENS, 100 + THINKING_TOKENS]


def test_an_error_that_asks_for_a_higher_limit_gets_room(ask, server):
    said = (
        "Could not finish the message because max_tokens or model output limit was reached. "
        "Please try again with higher max_tokens."
    )
    assert ask(error(400, said), answer()).text == "Hello"
    assert limits(server) == [100, 100 + THINKING_TOKENS]


def test_thinking_that_is_only_in_the_total_is_counted(ask):
    counts = {"prompt_tokens": 20, "completion_tokens": 151, "total_tokens": 553}
    assert ask(answer(usage=counts), provider="gemini").usage.tokens == 553


def test_room_is_given_once_and_only_for_thinking(ask, server):
    assert ask(answer("Hel", "length")).cut and ask(answer("", "length")).cut
    assert limits(server) == [100, 100, 100 + THINKING_TOKENS]


def test_room_shrinks_to_fit_a_small_context(ask, server):
    ask(answer("", "length"), error(400, "maximum context length is 16384"), answer())
    ask(answer())
    assert limits(server) == [100, 32_100, 8100, 8100]


@settings(
    max_examples=20, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture]
)
@given(st.lists(st.text("a 字\n:")))
def test_a_stream_is_read_as_one_reply(ask, pieces):
    counts = {"choices": [], "usage": {"prompt_tokens": 7, "completion_tokens": 5}}
    result = ask(stream(*(delta(content=p) for p in pieces), delta("stop"), counts, "[DONE]"))
    assert (result.text, result.usage.tokens) == ("".join(pieces).strip(), 12)


def test_a_stream_may_be_labelled_as_json(ask):
    assert ask(stream(delta("stop", content="你好"), label="application/json")).text == "你好"


@pytest.mark.parametrize("name", ["ollama", "llamacpp"])
def test_a_plain_word_for_a_key_is_not_hidden(ask, name):
    key = {MODEL_PROVIDERS[name].key_variable: name}
    with pytest.raises(ConfigError, match=f"^{name}/m: .*ollama pull"):
        ask(error(404, "model not found, try ollama pull"), provider=name, model="m", **key)


def test_adapting_ends(ask, server):
    with pytest.raises(ConfigError, match="max_tokens"):
        ask(error(400, "Unsupported: max_tokens"))
    assert len(server.requests) == 2


@pytest.mark.parametrize(
    ("content", "text"),
    [
        ('<think>\n["draft"]\n</think>\n{"a": 1}', '{"a": 1}'),
        ("Let me see.</think>\n\n答案", "答案"),
        ("<think>Still going", ""),
        ("<thought>a</thought>b", "b"),
        ("<reasoning>a</reasoning>b", "b"),
        ("<mm:think>a</mm:think>b", "b"),
        ("<thinking_process>a</thinking_process>b", "b"),
        ("<Chain-of-Thought>a</Chain-of-Thought>b", "b"),
        ("<思考过程>a</思考过程>b", "b"),
        ("<|thinking|>a<|/thinking|>b", "b"),
        ("[Thought]a[/Thought]b", "b"),
        ("[Thinking](https://a.test) is a book.", "[Thinking](https://a.test) is a book."),
        ("<|channel>thought\na<channel|>b", "b"),
        (
            "<|channel|>analysis<|message|>a<|end|><|start|>assistant<|channel|>final<|message|>b",
            "b",
        ),
        ("<|channel|>final <|constrain|>json<|message|>{}<|return|>", "{}"),
        (
            "<|channel|>analysis<|message|>a<|end|><|start|>assistant"
            "<|channel|>final <|constrain|>json<|message|>{}<|return|>",
            "{}",
        ),
        ("[THINK]a[/THINK]I [think](https://a.test).", "I [think](https://a.test)."),
        ("<|begin_of_thought|>a<|end_of_thought|><|begin_of_solution|>b<|end_of_solution|>", "b"),
        ("<Thought>\na\n</Thought>\n<Output>\nb\n</Output>", "b"),
        ('<THINKING mode="deep">a</THINKING>b', "b"),
        ("<思考>a</思考>b", "b"),
        ("先想一想</think>\nb", "b"),
        *[
            (text, text)
            for text in (
                "Fees rose [1]. R1 reasons between <think> and </think> tags [2].",
                "It stops at </think> and answers [1].",
                "推理以</think>结束[1]。",
                "Ask so [1]:\n\n```xml\n<thinking>\nSteps\n</thinking>\n```\n\nIt helps [2].",
            )
        ],
        ("<think>a</think>One. <think>b</think>Two.", "One. Two."),
        ("It writes `<think>` and `</think>`.", "It writes `<think>` and `</think>`."),
        ([{"type": "thinking", "text": "a"}, {"type": "text", "text": "b"}], "b"),
        ("a\x00\ud800b", "ab"),
        (None, ""),
    ],
)
def test_only_the_answer_is_kept(ask, content, text):
    assert ask(answer(content)).text == text


@pytest.mark.parametrize(
    ("utc", "cost"),
    [("2026-03-02 01:00", 0.7224), ("2026-03-02 04:00", 0.3612), ("2026-03-07 02:00", 0.3612)],
)
def test_deepseek_cost_follows_the_cache_and_beijing_hours(ask, utc, cost):
    usage = {"prompt_tokens": 800_000, "prompt_cache_hit_tokens": 400_000}
    with freeze_time(utc, ignore=["openai"]):
        used = ask(answer(usage=usage | {"completion_tokens": 500_000})).usage
    assert (used.tokens, used.model_calls) == (1_300_000, 1)
    assert used.cost_usd == pytest.approx(cost)


def test_cut_reply_without_usage_or_price(ask):
    result = ask(answer("你好", "length"), provider="openai")
    assert result.cut and result.usage.cost_usd is None
    assert (result.usage.prompt_tokens, result.usage.completion_tokens) == (3, 2)


def test_threads_share_a_model(server, tmp_path):
    server.script = [answer()]
    model = chat.open_model("vllm", "m", settings_for(tmp_path, VLLM_BASE_URL=server.url))
    with ThreadPoolExecutor(16) as pool:
        replies = pool.map(lambda n: model.complete(str(n), max_tokens=16, json=False), range(16))
    assert [result.text for result in replies] == ["Hello"] * 16
    assert len({request.body["messages"][0]["content"] for request in server.requests}) == 16
