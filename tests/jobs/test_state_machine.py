"""Users, workers and faults take turns in any order, and the promises hold after each turn.

A new operation of the service needs a rule that calls `ask`, and its moves in `MOVES`.
"""

import sys
from collections import Counter
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from unittest.mock import patch

import pytest
from harness import SECTIONS, TOPIC, Install
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from world import error

from deep_research.core.records import ACTIVE, Section
from deep_research.errors import InputError, UnknownReportError
from deep_research.jobs.journal import StepJournal
from deep_research.jobs.runner import Runner

pytestmark = pytest.mark.slow

MOVES = {
    "planning": {"draft", "failed", "cancelled"},
    "draft": {"planning", "confirmed"},
    "confirmed": {"planning", "draft", "queued"},
    "queued": {"running", "completed", "failed", "cancelled"},
    "running": {"completed", "failed", "cancelled"},
    "failed": {"planning", "draft", "queued"},
    "cancelled": {"planning", "draft", "queued"},
    "completed": {"queued"},
}
OPTIONS = {"search_api": "tavily", "number_of_queries": 1, "search_api_config": {"max_results": 1}}
OUTLINES = st.sampled_from([SECTIONS, SECTIONS[1:2], SECTIONS[:1]])
ANY = st.integers(0, 5)
MOST_REPORTS = 2


class Death(BaseException):
    """This ends a step as a killed process does: no handler records anything."""


class Reports(RuleBasedStateMachine):
    def __init__(self, install):
        super().__init__()
        self.install, self.service, self.world = install, install.service, install.world
        self.runner, self.sweeper = install.queue.runner, install.sweeper()
        self.numbers = count()
        self.statuses, self.texts, self.answered = {}, {}, Counter()
        self.generated, self.billed = set(), Counter()
        # A claim waits here until a rule runs it, so that anything can happen in between.
        self.claims = []
        self.runner._attempt = lambda report, step: self.claims.append((report, step))
        self.faults, self.meanwhile = iter(()), []
        self.world.hook = self.answer

    def answer(self, call):
        if not call.is_model:
            return None
        if self.meanwhile:
            self.meanwhile.pop()()
        return next(self.faults, None)

    def pick(self, number):
        return self.install.rows(list(self.statuses)[number % len(self.statuses)])

    def ask(self, allowed, operation, report, **arguments):
        """Make a call that must work if it is `allowed`, and otherwise must change nothing."""
        if allowed:
            operation(report.id, **arguments)
            self.moves_are_legal()
            return self.install.rows(report.id)
        with pytest.raises(InputError):
            operation(report.id, **arguments)
        assert self.install.rows(report.id) == report
        return None

    def update(self, allowed, report, **arguments):
        allowed = allowed and report.id not in self.generated
        return self.ask(
            allowed, self.service.update_report_outline, report, wait_seconds=0, **arguments
        )

    @initialize(sections=st.sampled_from([SECTIONS, SECTIONS[:2], None]), broke=st.booleans())
    def begin(self, sections, broke):
        """Start with work under way, which random calls would seldom get to."""
        self.plan(sections)
        if sections:
            self.confirm(0)
            self.generate(0)
        if broke:
            self.break_the_model(402, 1)

    @precondition(lambda self: len(self.statuses) < MOST_REPORTS)
    @rule(sections=st.none() | OUTLINES)
    def plan(self, sections):
        report = self.service.create_report_plan(
            TOPIC, OPTIONS, depth="quick", sections=sections, wait_seconds=0
        )
        assert report.status == ("draft" if sections else "planning")
        self.statuses[report.report_id] = report.status

    @rule(number=ANY, sections=OUTLINES)
    def edit(self, number, sections):
        if after := self.update(True, self.pick(number), sections=sections):
            assert after.status == "draft"
            assert [s.title for s in after.sections] == [s["title"] for s in sections]

    @rule(number=ANY)
    def feedback(self, number):
        if after := self.update(True, self.pick(number), feedback=f"Wish {next(self.numbers)}"):
            assert after.status == "planning"

    @rule(number=ANY)
    def confirm(self, number):
        report = self.pick(number)
        if after := self.update(report.status in ("draft", "confirmed"), report, confirm=True):
            assert after.status == "confirmed"

    @rule(number=ANY)
    def generate(self, number):
        report = self.pick(number)
        allowed = report.status == "confirmed" or report.id in self.generated
        if after := self.ask(allowed, self.service.generate_report, report):
            self.generated.add(report.id)
            starts = report.status in ("confirmed", "failed", "cancelled")
            assert after.status == "queued" if starts else after == report

    @rule(number=ANY, search_again=st.booleans(), finished=st.booleans())
    def revise(self, number, search_again, finished):
        if finished:
            self.decide_verdict()
        report = self.pick(number)
        section = report.sections[-1] if report.sections else Section(1, "None")
        self.ask(
            report.status == "completed" and (section.research or not search_again),
            self.service.revise_section,
            report,
            section_id=section.id,
            instructions=f"Wish {next(self.numbers)}",
            search_again=search_again,
        )

    @rule(number=ANY, kind=st.sampled_from(["edit", "add", "restore"]), finished=st.booleans())
    def change(self, number, kind, finished):
        if finished:
            self.decide_verdict()
        report, words = self.pick(number), f"Wish {next(self.numbers)}"
        operation, arguments = {
            "edit": (self.service.edit_section, {"section_id": 1, "text": f"{words} [1]."}),
            "add": (self.service.add_section, {"title": words}),
            "restore": (self.service.restore_version, {"version": 1}),
        }[kind]
        restoring = report.status in ACTIVE and report.runs[-1].kind == kind == "restore"
        allowed = (report.status == "completed" or restoring) and not (
            kind == "edit" and 1 not in [section.id for section in report.sections]
        )
        self.ask(allowed, operation, report, **arguments)

    @rule(number=ANY)
    def retry_change(self, number):
        report = self.pick(number)
        if after := self.ask(report.open_run is not None, self.service.retry_change, report):
            assert after.status in ACTIVE

    @rule(number=ANY)
    def retry_plan(self, number):
        report = self.pick(number)
        if after := self.ask(not report.sections, self.service.retry_plan, report):
            assert after.status == "planning"

    @rule(number=ANY)
    def cancel(self, number):
        report = self.pick(number)
        after = self.ask(True, self.service.cancel_report, report)
        assert after.status not in ACTIVE if report.status in ACTIVE else after == report

    @precondition(lambda self: len(self.statuses) > 1)
    @rule(number=ANY)
    def delete(self, number):
        report = self.pick(number)
        self.service.delete_report(report.id)
        del self.statuses[report.id]
        for operation in (self.service.get_report, self.service.delete_report):
            with pytest.raises(UnknownReportError):
                operation(report.id)

    @rule()
    def claim(self):
        before = len(self.claims)
        while len(self.claims) == before and self.install.step():
            pass
        self.runner.tokens.update(step.token for _, step in self.claims[before:])
        self.moves_are_legal()

    @rule(steps=st.integers(1, 4))
    def work(self, steps):
        for _ in range(steps):
            if not self.claims:
                self.claim()
            if self.claims:
                self.run(*self.claims.pop(0))

    @rule(number=ANY)
    def cancel_during_a_call(self, number):
        self.meanwhile = [lambda: self.cancel(number)]
        self.work(1)
        self.meanwhile = []

    @rule(saves=st.integers(1, 2))
    def crash(self, saves):
        """The step's worker dies just after it saved some replies."""
        put, left = StepJournal.put, count(saves - 1, -1)

        def fatal(*arguments):
            put(*arguments)
            if next(left) <= 0:
                raise Death

        with patch.object(StepJournal, "put", fatal), suppress(Death):
            self.work(1)

    @rule(wakes=st.booleans())
    def lose_a_claim(self, wakes):
        """Its worker is taken for dead. One that was only frozen goes on later."""
        self.claim()
        if self.claims:
            _, step = self.claims[-1] if wakes else self.claims.pop()
            self.runner.tokens.discard(step.token)
            self.sweep()

    @rule()
    def lose_the_queue(self):
        self.install.queue.flush()

    @rule(status=st.sampled_from([402, 503]), calls=st.sampled_from([1, 3, 1000]))
    def break_the_model(self, status, calls):
        self.faults = iter([error(status, "Out of order")] * calls)
        self.work(2)

    @rule()
    def mend_the_model(self):
        self.faults = iter(())

    @rule()
    def sweep(self):
        self.sweeper.tick()

    def run(self, report, step):
        with self.billing(report, step), suppress(UnknownReportError):
            try:
                Runner._attempt(self.runner, report, step)
            finally:
                self.runner.tokens.discard(step.token)
        self.moves_are_legal()

    @contextmanager
    def billing(self, report, step):
        start = len(self.world.calls)
        at_work = self.statuses.get(report.id) in ACTIVE
        try:
            yield
        finally:
            calls = self.world.calls[start:]
            assert at_work or not calls, "a stopped report made a call"
            paid = [call for call in calls if call.status == 200]
            self.answered.update((step.id, call.kind, call.text) for call in paid)
            self.billed[report.id] += sum(call.is_model for call in paid)

    @invariant()
    def moves_are_legal(self):
        for report_id, before in self.statuses.items():
            now = self.statuses[report_id] = self.install.rows(report_id).status
            assert now == before or now in MOVES[before], (before, now)

    @invariant()
    def nothing_is_paid_for_twice(self):
        assert [call[:2] for call, times in self.answered.items() if times > 1] == []

    @invariant()
    def rows_agree(self):
        for report in map(self.install.rows, self.statuses):
            assert report.usage.model_calls == self.billed[report.id]
            assert "unexpected" not in [step.error.id for step in report.steps if step.error]
            assert report.error or report.status != "failed"
            if report.status in ACTIVE:
                assert any(step.state in ("ready", "running") for step in report.steps), "stuck"
            for section in report.sections:
                key = (report.id, section.id, section.run_id)
                known = self.texts.get(key)
                assert known in (None, section.text), "a written section changed"
                assert section.text or report.status != "completed"
                self.texts[key] = section.text
            for version in range(1, report.version + 1):
                text = self.service.markdown(report.id, version)
                assert self.texts.setdefault((report.id, version), text) == text, (
                    "a version changed"
                )

    def finish_every_report(self):
        """Do as `next_step` says, once the model is mended."""
        self.mend_the_model()
        for number in range(len(self.statuses)):
            self.decide_verdict()
            if not self.pick(number).sections:
                self.retry_plan(number)
                self.decide_verdict()
            if self.pick(number).status == "draft":
                self.edit(number, SECTIONS[1:2])
                self.confirm(number)
            self.generate(number)
            self.decide_verdict()
            self.retry_change(number)
            self.decide_verdict()
            report = self.service.get_report(self.pick(number).id, include_content=True)
            assert report.status == "completed", report.error
            assert Path(report.output_path).read_text("utf-8") == report.content
        self.nothing_is_paid_for_twice()
        self.rows_agree()
        with self.install.queue.store.database.connection() as db:
            assert db.execute_sql('select count(*) from "call"').fetchone() == (0,)

    def decide_verdict(self):
        for _ in range(30):
            if not self.claims and not set(self.statuses.values()) & set(ACTIVE):
                return
            self.sweep()
            self.work(4)
        raise AssertionError(f"no end in sight: {self.statuses}")

    def teardown(self):
        try:
            # Hypothesis also tears down runs that it broke off.
            if sys.exception() is None:
                self.finish_every_report()
        finally:
            for report_id in self.statuses:
                self.service.delete_report(report_id)
            self.install.close()


def test_any_order_of_operations_and_faults_keeps_the_promises(world, tmp_path, each_database):
    run_state_machine_as_test(
        lambda: Reports(Install(world, tmp_path, each_database)),
        settings=settings(
            max_examples=12,
            stateful_step_count=30,
            derandomize=True,
            database=None,
            deadline=None,
            suppress_health_check=list(HealthCheck),
        ),
    )
