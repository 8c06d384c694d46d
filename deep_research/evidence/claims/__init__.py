"""What code can tell of a claim: its figures, quotations and arithmetic, but not its meaning."""

from deep_research.evidence.claims.figures import has_figure
from deep_research.evidence.claims.locating import best_quote
from deep_research.evidence.claims.objections import Verdict, check_claim, objection

__all__ = ["Verdict", "best_quote", "check_claim", "has_figure", "objection"]
