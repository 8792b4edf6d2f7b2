"""One tool with a defect behind five guards. Every other answer is the same, so only coverage tells how far a call got."""

import os
from typing import Literal

from mcp.server.mcpserver import MCPServer
from mcp.types import ToolAnnotations

server = MCPServer("quote-python", version="1.0.0", log_level="CRITICAL")
Level = Literal["a", "b", "c", "d", "e", "f", "g", "h"]


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
async def can_ship(zone: Level, service: Level, parcel: Level, contents: Level, payment: Level) -> str:
    """Say whether an order can be shipped."""
    surcharge = 0
    if zone == "e":
        surcharge += 1
        if service == "c":
            surcharge += 2
            if parcel == "g":
                surcharge += 3
                if contents == "b":
                    surcharge += 4
                    if payment == "f":
                        os._exit(surcharge)
    return "yes"


server.run()
