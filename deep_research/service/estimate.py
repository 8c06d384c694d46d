"""Estimates the most that a report may take, for the user to see before confirming it."""

import math

from deep_research.core.depth import TOKENS_PER_WORD
from deep_research.core.options import Options
from deep_research.core.records import Report
from deep_research.core.settings import Settings
from deep_research.providers.catalog import (
    EXTRACTIVE,
    MODEL_PROVIDERS,
    Price,
    fallback_engine,
    primary_engines,
    search_price,
)
from deep_research.service.views import Estimate

# The times assume a slow hosted model, and a round whose slowest page runs out of time.
FIRST_TOKEN_SECONDS = 3
TOKENS_A_SECOND = 30
ROUND_SECONDS = 25
PROMPT_TOKENS = 2500
ROUND_REPLY = 1000
# These cover each sentence with its passages, a repair of half of them, and a check of the repairs.
CHECK_TOKENS_PER_WORD = 45
CHECK_REPLY_PER_WORD = 4


def estimate(report: Report, settings: Settings) -> Estimate | None:
    """Return the cost if every round is used and no call is repeated, or None for an offline brief."""
    options, effort = report.chosen, report.effort
    if options.writer_provider == EXTRACTIVE or not report.sections:
        return None
    researched = sum(section.research for section in report.sections)
    summaries = len(report.sections) - researched
    words = effort.words * (researched + summaries / 2)
    calls = researched * (effort.rounds + 1)
    read = calls * (effort.evidence + PROMPT_TOKENS) + researched * (effort.evidence * 5 // 2)
    read += round(summaries * (words * TOKENS_PER_WORD * 2 + PROMPT_TOKENS))
    writer = (options.writer_provider, options.writer_model)
    work = [
        (writer, read, calls * ROUND_REPLY + words * TOKENS_PER_WORD),
        (settings.checker(*writer), words * CHECK_TOKENS_PER_WORD, words * CHECK_REPLY_PER_WORD),
    ]
    tokens = sum(prompt + reply for _, prompt, reply in work)
    share = min((report.token_budget or tokens) / tokens, 1)
    queries = researched * effort.rounds * options.number_of_queries
    config = options.search_api_config
    prices = [search_price(name, config, settings) for name in engines_of(options, settings)]
    costs = [None if price is None else price * queries for price in prices]
    for model, prompt, reply in work:
        rate = _price(*model)
        costs.append(
            share * (prompt * rate.prompt + reply * rate.completion) / 1e6 if rate else None
        )
    return Estimate(
        searches=queries * len(prices),
        tokens=round(tokens * share),
        minutes=_minutes(report, words, settings.parallel_sections),
        cost_usd=None if None in costs else math.ceil(sum(filter(None, costs)) * 100) / 100,
    )


def _minutes(report: Report, words: float, parallel: int) -> int:
    effort, count = report.effort, len(report.sections)
    round_seconds = ROUND_SECONDS + FIRST_TOKEN_SECONDS + ROUND_REPLY / TOKENS_A_SECOND
    gathering = (effort.rounds + 1) * round_seconds * math.ceil(count / 12)
    writing = words * TOKENS_PER_WORD / TOKENS_A_SECOND + count * FIRST_TOKEN_SECONDS
    last_checks = 2 * 60
    return math.ceil((gathering + writing / min(parallel, max(count // 2, 1)) + last_checks) / 60)


def _price(provider: str, model: str | None) -> Price | None:
    if not (preset := MODEL_PROVIDERS.get(provider)):
        return None
    return Price(0, 0, 0) if preset.free else preset.prices.get(model or preset.default_model or "")


def engines_of(options: Options, settings: Settings) -> list[str]:
    """Return each engine that a query may go to."""
    fallback = fallback_engine(options, settings)
    return primary_engines(options, settings) + ([fallback] if fallback else [])
