"""The speed benchmark's Python server: stdio, or "http PORT". It counts as servers/gosdk does."""

import os
import sys
from typing import Any

from mcp.server.mcpserver import MCPServer
from mcp.types import ToolAnnotations

counts = os.open(os.environ["COUNT_FILE"], os.O_APPEND | os.O_CREAT | os.O_WRONLY, 0o644)


async def count(ctx: Any, call_next: Any) -> Any:
    os.write(counts, f"{ascii(ctx.method)[1:-1]}\n".encode())
    return await call_next(ctx)


server = MCPServer("counting", version="1.0.0", log_level="ERROR", middleware=[count])


@server.tool(annotations=ToolAnnotations(read_only_hint=True), structured_output=False)
async def search0(text: str, limit: int = 0) -> str:
    """Search."""
    os.write(counts, f"valid {limit} {text[:200]!a}\n".encode())
    return "nothing found"


if len(sys.argv) == 3:
    server.run("streamable-http", port=int(sys.argv[2]))
else:
    server.run()
