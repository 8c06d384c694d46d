"""Numbers a report's sources, writes the report in each format, and keeps its folder."""
