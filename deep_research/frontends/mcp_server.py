"""The module that MCP clients are configured to run, with `python -m`."""

from deep_research.frontends.mcp.server import ResearchServer, create_server, main

__all__ = ["ResearchServer", "create_server", "main"]

if __name__ == "__main__":
    main()
