"""The server of api-client.mjs, with "httpx", "requests" or "aiohttp"."""

import asyncio
import importlib
import json
import sys
from typing import Any
from urllib.parse import quote

from mcp.server.mcpserver import MCPServer
from mcp.types import ToolAnnotations

API = "https://api.example.test/v1"
client: Any = importlib.import_module(sys.argv[1])
server = MCPServer("api-client", version="1.0.0", log_level="CRITICAL")
tool = server.tool(annotations=ToolAnnotations(read_only_hint=True))


async def get(path: str) -> Any:
    if client.__name__ == "aiohttp":
        async with client.ClientSession(raise_for_status=True) as session, session.get(API + path) as response:
            return await response.json()
    response = await asyncio.to_thread(client.get, API + path)
    response.raise_for_status()
    return response.json()


@tool
async def search(text: str) -> str:
    try:
        return json.dumps(await get("/search?q=" + quote(text, safe="")))
    except Exception:  # noqa: BLE001 - the defect
        return "No results found."


@tool
async def get_user(text: str) -> str:
    return json.dumps(await get(f"/users/{text}/profile"))


@tool
async def list_teams(text: str) -> str:
    body = await get("/teams?q=" + quote(text, safe=""))
    return str(body["league"]["tables"][0]["leader"].upper())


server.run()
