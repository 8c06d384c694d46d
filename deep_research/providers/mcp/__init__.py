"""Other MCP servers, which the user lists as sources."""
