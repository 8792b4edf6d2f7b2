"""The least of an MCP client on stdio, which the two example clients share."""

import itertools
import json
import queue
import subprocess
import threading
from typing import Any

Json = dict[str, Any]


class CallFailed(Exception):
    """The server answered with an error, or not in time."""


class Session:
    def __init__(self, command: list[str], timeout: float = 2) -> None:
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8")
        self.timeout = timeout
        self.ids = itertools.count(1)
        self.lines: queue.Queue[str] = queue.Queue()
        threading.Thread(target=self.read, daemon=True).start()
        hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "example", "version": "1"}}
        self.request("initialize", hello, timeout=30)
        self.send({"method": "notifications/initialized"})
        self.tools = self.list_tools()

    def read(self) -> None:
        for line in self.process.stdout or ():
            self.lines.put(line)

    def send(self, message: Json) -> None:
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.process.stdin, flush=True)

    def request(self, method: str, params: Json, timeout: float) -> Json:
        request_id = next(self.ids)
        self.send({"id": request_id, "method": method, "params": params})
        while True:
            try:
                reply = json.loads(self.lines.get(timeout=timeout))
            except json.JSONDecodeError:
                continue
            except queue.Empty:
                self.send({"method": "notifications/cancelled", "params": {"requestId": request_id, "reason": "timed out"}})
                raise CallFailed("timed out") from None
            if reply.get("id") == request_id and "error" in reply:
                raise CallFailed(reply["error"]["message"])
            if reply.get("id") == request_id and "result" in reply:
                return dict(reply["result"])

    def list_tools(self) -> dict[str, Json]:
        tools: dict[str, Json] = {}
        params: Json = {}
        while True:
            page = self.request("tools/list", params, timeout=30)
            tools.update((tool["name"], tool) for tool in page["tools"])
            if "nextCursor" not in page:
                return tools
            params = {"cursor": page["nextCursor"]}

    def call(self, tool: str, **arguments: object) -> Json:
        return dict(self.request("tools/call", {"name": tool, "arguments": arguments}, self.timeout)["structuredContent"])

    def close(self) -> None:
        if self.process.stdin:
            self.process.stdin.close()
        self.process.wait()
