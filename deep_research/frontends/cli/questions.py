"""The commands that ask a question, list the answers, and make one a section."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from deep_research.errors import InputError, ResearchError
from deep_research.frontends.cli import terminal, waiting
from deep_research.frontends.cli.arguments import (
    After,
    OptionPairs,
    ReportId,
    options_from,
    place_after,
)
from deep_research.frontends.cli.opening import open_service
from deep_research.frontends.cli.progress import follow
from deep_research.frontends.cli.translation import language, stdout_word_for, worded
from deep_research.messages import Message

if TYPE_CHECKING:
    from deep_research.service.views import Answer

app = typer.Typer()
LIKE_AN_ID = re.compile(r"(?=.*\d)[0-9a-f]{8,}|(?=(?:.*\d){3})[0-9a-z]{11,13}|[a-f]{12}", re.I)
"""This matches an ID, even with a character or two wrong or missing."""


@app.command()
def ask(
    words: Annotated[list[str], typer.Argument(metavar="[ID] QUESTION")],
    search: Annotated[bool, typer.Option("--search")] = False,
    docs: list[Path] | None = None,
    offline: Annotated[bool, typer.Option("--offline")] = False,
    option: OptionPairs = None,
) -> None:
    from deep_research.service import quick_answers

    about, question = _report_and_question(words)
    options = options_from(option, docs or [], offline)
    with open_service() as service:
        answer = service.ask_report(
            about, question, search, options, wait_seconds=0, language=language()
        )
        report_id = answer.report_id
        said: set[str] = set()
        try:
            if answer.number == quick_answers.NUMBER and answer.status == "running":
                follow(service, report_id)
            while True:
                for warning in answer.warnings:
                    if warning not in said:
                        said.add(warning)
                        terminal.warn(warning)
                if answer.status != "running":
                    break
                answer = service.get_answer(
                    report_id, answer.number, wait_seconds=2, language=language()
                )
        except KeyboardInterrupt:
            service.cancel_question(report_id, answer.number)
            terminal.say(Message("said_question_interrupted"))
            raise typer.Exit(130) from None
    if answer.status != "completed":
        raise ResearchError(
            Message("question_stopped", why=answer.error or Message("question_cancelled"))
        )
    _print_answer(answer)
    if answer.number == quick_answers.NUMBER:
        terminal.say(Message("hint_quick_answer", id=report_id))
    elif answer.sources:
        terminal.say(Message("hint_add_answer", id=report_id, number=answer.number))
    elif not answer.search:
        terminal.say(Message("hint_search"))


@app.command()
def answers(report_id: ReportId) -> None:
    with open_service() as service:
        found = service.list_answers(report_id, language=language())
        version = service.get_report(report_id).version
    for answer in found:
        print(f"## {answer.number}. {answer.question}\n")
        if answer.version != version:
            print(worded(Message("answer_outdated", version=answer.version)), end="\n\n")
        _print_answer(answer)
        print()
    if not found:
        terminal.say(Message("answers_empty", id=report_id))


@app.command()
def add_answer(
    report_id: ReportId,
    number: int,
    title: str | None = None,
    after: After = None,
) -> None:
    with open_service() as service:
        service.add_answer(report_id, number, title, place_after(service, report_id, after))
        waiting.finish_change(service, report_id)


def _report_and_question(words: list[str]) -> tuple[str | None, str]:
    """Split the arguments of `ask`. A mistyped ID must not start a paid search as a question."""
    first, question = words[0].strip(), " ".join(words[1:])
    is_before_quotes = len(words) == 2 and " " in question and " " not in first
    if not (is_before_quotes or LIKE_AN_ID.fullmatch(first)):
        return None, " ".join(words)
    if not question:
        raise InputError(Message("question_missing_after_id", id=first))
    return first, question


def _print_answer(answer: "Answer") -> None:
    print(answer.answer or f"({stdout_word_for(answer.status)}) {answer.error or ''}".strip())
    if answer.sources:
        print()
    for source in answer.sources:
        print(f"[{source.number}] {source.title} — {source.url}")
