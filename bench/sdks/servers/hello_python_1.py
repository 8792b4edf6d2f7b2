"""A hello server on the Python SDK 1.x, on stdio."""

from mcp.server.fastmcp import FastMCP
from mcp.types import ToolAnnotations

server = FastMCP("hello-python-1", log_level="WARNING")


@server.tool(annotations=ToolAnnotations(readOnlyHint=True))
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


server.run()
