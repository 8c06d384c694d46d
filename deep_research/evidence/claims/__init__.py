"""Checks a claim's figures, quotations and arithmetic in code. Its meaning is left to a model."""

from deep_research.evidence.claims.figures import has_figure
from deep_research.evidence.claims.objections import Verdict, check_claim, objection

__all__ = ["Verdict", "check_claim", "has_figure", "objection"]
