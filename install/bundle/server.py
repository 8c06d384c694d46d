"""The bundle's entry point."""

import json
import os
from pathlib import Path

from deep_research.frontends.mcp.server import main

if __name__ == "__main__":
    manifest = json.loads(Path(__file__).with_name("manifest.json").read_bytes())
    for name, placeholder in manifest["server"]["mcp_config"]["env"].items():
        # A field left empty arrives blank or unreplaced, and would hide the value in the user's `.env`.
        if os.environ.get(name) in ("", placeholder):
            del os.environ[name]
    main()
