"""A client of server-everything on the official Python SDK. See peers.Client for its arguments."""

import asyncio
import json
import sys
from typing import Any

from mcp import Client, StdioServerParameters, types


async def sample(context: Any, params: types.CreateMessageRequestParams) -> types.CreateMessageResult:
    return types.CreateMessageResult(role="assistant", model="none", content=types.TextContent(text="sampled"))


async def play(client: Client, step: dict[str, Any], seconds: float) -> list[str]:
    if "tool" not in step:
        return [f"{tool.name}: {tool.description}" for tool in (await client.list_tools()).tools]
    result = await client.call_tool(step["tool"], step["arguments"], read_timeout_seconds=seconds)
    return [block.text for block in result.content if isinstance(block, types.TextContent)]


async def main(seconds: str, script: str, command: str, *args: str) -> None:
    server = command if command.startswith("http://") else StdioServerParameters(command=command, args=list(args))
    async with Client(server, sampling_callback=sample) as client:
        for step in json.loads(script):
            try:
                outcome = {"text": "\n".join(await play(client, step, float(seconds)))}
            except Exception as error:  # noqa: BLE001 - whatever the SDK raises is the outcome
                outcome = {"error": str(error) or type(error).__name__}
            print(json.dumps(outcome), flush=True)


asyncio.run(main(*sys.argv[1:]))
