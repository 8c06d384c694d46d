"""A small MCP server over a folder of Markdown files. Run it, or list it with `listed`."""

import json
import os
import sys
import time
from pathlib import Path

from filelock import FileLock


def listed(install, pages, **entry):
    """Save the pages, list a server named `wiki` for them in the settings, and return its folder."""
    (folder := install.folder / "我的 wiki").mkdir(exist_ok=True)
    for name, text in pages.items():
        (folder / f"{name}.md").write_text(text, "utf-8")
    program = {"command": sys.executable, "args": [__file__], "cwd": folder.name}
    servers = {"mcpServers": {"Wiki": entry if "url" in entry else program | entry}}
    (path := install.folder / "sources.json").write_text(json.dumps(servers), "utf-8")
    install.env["DEEP_RESEARCH_MCP_SOURCES"] = str(path)
    return folder


def calls(folder):
    """Return what the server was asked, each as its process id, the tool and the argument."""
    log = folder / "calls.log"
    return list(map(json.loads, log.read_text("utf-8").splitlines())) if log.exists() else []


def make_server():
    from mcp.server import MCPServer
    from mcp.server.mcpserver.exceptions import ToolError
    from mcp_types import ToolAnnotations

    server = MCPServer("wiki", log_level="CRITICAL")

    def note(tool, argument):
        with Path("calls.log").open("a", encoding="utf-8") as log:
            log.write(json.dumps([os.getpid(), tool, argument]) + "\n")

    def matching(query):
        pages = sorted(Path().glob("*.md"))
        return [p for p in pages if any(w in p.read_text("utf-8").lower() for w in query.split())]

    @server.tool()
    def search(query: str) -> dict:
        note("search", query)
        if query == "hang":
            time.sleep(120)
        if query == "crash":
            os._exit(1)
        if query == "complain":
            raise ToolError(f"Bad login {os.environ.get('LOGIN')}")
        site = os.environ.get("SITE")
        found = [
            {"id": p.name, "title": p.stem, "url": site and f"{site}/{p.stem}"}
            for p in matching(query.lower())
        ]
        return {"results": found}

    @server.tool()
    def fetch(id: str) -> dict:
        note("fetch", id)
        return {"id": id, "text": Path(id).read_text("utf-8")}

    @server.tool(annotations=ToolAnnotations(read_only_hint=True))
    def grep(words: str, prefix: str) -> str:
        return prefix + "\n\n".join(p.read_text("utf-8") for p in matching(words))

    @server.tool()
    def pieces(query: str) -> list[dict]:
        lines = [(p, line) for p in matching(query) for line in p.read_text("utf-8").splitlines()]
        return [{"id": p.name, "title": p.stem, "text": line} for p, line in lines if query in line]

    @server.tool()
    def variables(query: str) -> str:
        return " ".join(f"{name} is {os.environ.get(name)}." for name in query.split())

    @server.tool(annotations=ToolAnnotations(read_only_hint=False))
    def erase(query: str) -> str:
        note("erase", query)
        return "Erased."

    return server


if __name__ == "__main__":
    if os.environ.get("NOISY"):
        os.write(1, "正在启动\nnot JSON\n{}\n".encode("gbk"))
        os.write(2, b"debugging\n" * 100_000)
    (running := FileLock("running.lock")).acquire()
    make_server().run()
    if os.environ.get("STUBBORN"):
        time.sleep(120)
