"""A hello server on the Python SDK: stdio, or "http PORT"."""

import sys

from mcp.server.mcpserver import MCPServer
from mcp.types import ToolAnnotations

server = MCPServer("hello-python", version="1.0.0", log_level="WARNING")


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def greet(name: str) -> str:
    """Greet a person."""
    return f"Hello, {name}"


@server.resource("hello://motto")
def motto() -> str:
    """A motto."""
    return "Be kind."


@server.prompt()
def introduce(name: str) -> str:
    """Ask for an introduction."""
    return f"Who is {name}?"


if len(sys.argv) == 3:
    server.run("streamable-http", port=int(sys.argv[2]))
else:
    server.run()
