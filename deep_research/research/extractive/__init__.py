"""The offline brief: sentences and table rows quoted from the user's documents, with no model."""

from deep_research.research.extractive.brief import gather_brief, plan_brief
from deep_research.research.extractive.quoting import quoted, write_brief
from deep_research.research.extractive.table_profiles import with_profiles

__all__ = ["gather_brief", "plan_brief", "quoted", "with_profiles", "write_brief"]
