"""What can be asked of a report: a module for each kind of run."""

from deep_research.core.records import Run
from deep_research.core.requests import Request
from deep_research.runs.add import Add
from deep_research.runs.ask import Ask
from deep_research.runs.check_draft import CheckDraft
from deep_research.runs.edit import EditByHand
from deep_research.runs.generate import Generate
from deep_research.runs.plan import Plan
from deep_research.runs.quick_answer import QuickAnswer
from deep_research.runs.refresh import Refresh
from deep_research.runs.restore import Restore
from deep_research.runs.revise import Revise
from deep_research.runs.rewrite import Rewrite
from deep_research.runs.run_kind import RunKind

KINDS: dict[type[Request], RunKind] = {
    kind.request_type: kind()
    for kind in (
        Plan,
        Generate,
        Revise,
        EditByHand,
        Add,
        Ask,
        Refresh,
        Restore,
        CheckDraft,
        Rewrite,
        QuickAnswer,
    )
}


def kind_of(run: Run) -> RunKind:
    return KINDS[type(run.request)]
