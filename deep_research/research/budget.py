"""Shares a report's `token_budget` among its steps, so that the last section can still be written."""

from itertools import dropwhile

from deep_research.core.options import MAX_SECTIONS
from deep_research.core.records import Report, Run, Step
from deep_research.errors import InputError
from deep_research.messages import Message

PER_SECTION = 3000
"""A budget of this much for each section is always accepted."""
AMPLE_PER_SECTION = 20_000
"""With less than this for each section, a storyline would be paid for by skipping checks."""
PLANNED_SECTIONS = 3
"""An outline with fewer sections than this is not worth planning."""
# What a section still needs once planning has taken its part, and the least a plan needs.
TO_WRITE, TO_PLAN = 2200, 1600
WEIGHTS = {"gather": 1, "write": 3, "check": 7}
"""A check reads the text, and every passage that it cites: it is the text that gives way."""
CHANGE_WEIGHTS = WEIGHTS | {"write": 7}
"""A reviser reads the old text too, and its check gets all that it leaves."""


def check(report: Report, planning: bool) -> None:
    """Refuse an outline, or the making of one, that the budget can't carry to the end."""
    if report.token_budget is None:
        return
    if planning and most_sections(report) < PLANNED_SECTIONS:
        if report.usage.tokens:
            raise InputError(Message("budget_spent_on_outlines"))
        least = PER_SECTION * PLANNED_SECTIONS
        raise InputError(Message("budget_too_small_to_plan", least=least, each=PER_SECTION))
    if not planning and report.token_budget < (needed := PER_SECTION * len(report.sections)):
        raise InputError(Message("budget_too_small", needed=needed, each=PER_SECTION))


def most_sections(report: Report) -> int:
    """Return how many sections a new outline may have."""
    if report.token_budget is None:
        return MAX_SECTIONS
    left = report.token_budget - report.usage.tokens - TO_PLAN
    return min(MAX_SECTIONS, report.token_budget // PER_SECTION, left // TO_WRITE)


def to_plan(report: Report) -> int | None:
    if (budget := report.token_budget) is None:
        return None
    free = budget - report.usage.tokens
    return min(free - TO_WRITE * most_sections(report), max(budget // 6, TO_PLAN))


def to_see(report: Report, spent_before: int, spent: int) -> int | None:
    """Return what pictures may still take, given what they had when the step began and have now.

    They get a third of the budget at most, beside the steps' allowances.
    """
    if (budget := report.token_budget) is None:
        return None
    share = budget // 3 - spent
    if report.version:
        return share
    free = budget - report.usage.tokens - (spent - spent_before)
    return min(share, free - TO_WRITE * len(report.sections))


def to_change(report: Report, run: Run, step: Step) -> int | None:
    """Return a step's allowance. A change gets one section's share on top of the budget."""
    if report.token_budget is None:
        return None
    left = max(report.token_budget // len(report.sections) - run.usage.tokens, 0)
    if step.kind not in CHANGE_WEIGHTS:
        return left
    own_and_later = dropwhile(lambda kind: kind != step.kind, CHANGE_WEIGHTS)
    weights = [CHANGE_WEIGHTS[kind] for kind in own_and_later]
    return left * weights[0] // sum(weights)


def to_generate(report: Report, run: Run, step: Step, gathers: bool = True) -> int | None:
    """Return a step's allowance at its first claim. What a step leaves unspent goes to later ones.

    The storyline gets a share only of an ample budget, and the editor gets what is left at the end.
    """
    if report.token_budget is None:
        return None
    free = report.token_budget - report.usage.tokens
    weights = {(kind, s.id): WEIGHTS[kind] for s in report.sections for kind in ("write", "check")}
    weights |= {
        ("gather", s.id): WEIGHTS["gather"] for s in report.sections if s.research and gathers
    }
    if report.token_budget >= AMPLE_PER_SECTION * len(report.sections):
        weights["storyline", 0] = WEIGHTS["write"]
    own = weights.get((step.kind, step.section_id), 0)
    for other in report.steps_of(run):
        has_begun = other.inputs and weights.pop((other.kind, other.section_id), 0)
        if other.inputs and has_begun and other.state != "done":
            free -= max(other.inputs["allowance"] - other.tokens, 0)
    if step.kind == "assemble":
        return max(free, 0)
    return max(free, 0) * own // sum(weights.values()) if own else 0
