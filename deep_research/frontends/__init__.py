"""The MCP server, the command line and the dashboard, which all work through the service."""
