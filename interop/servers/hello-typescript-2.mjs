// @ts-check
// A hello server on the TypeScript SDK 2.x, which also speaks 2026-07-28: stdio, or "http PORT".
import { createServer } from "node:http";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

/** @returns {McpServer} */
function hello() {
  const server = new McpServer({ name: "hello-typescript-2", version: "1.0.0" });
  server.registerTool(
    "greet",
    { description: "Greet a person.", inputSchema: z.object({ name: z.string() }), annotations: { readOnlyHint: true } },
    ({ name }) => ({ content: [{ type: "text", text: `Hello, ${name}` }] }),
  );
  server.registerResource("motto", "hello://motto", {}, (uri) => ({ contents: [{ uri: uri.href, text: "Be kind." }] }));
  return server;
}

const [mode, port] = process.argv.slice(2);
if (mode === "http") {
  const { toNodeHandler } = await import("@modelcontextprotocol/node");
  createServer(toNodeHandler(createMcpHandler(hello))).listen(Number(port), "127.0.0.1");
} else {
  serveStdio(hello);
}
