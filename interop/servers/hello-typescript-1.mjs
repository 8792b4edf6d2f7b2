// @ts-check
// A hello server on the TypeScript SDK 1.x: stdio, or "http PORT" without sessions.
import { createServer } from "node:http";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { z } from "zod";

/** @returns {McpServer} */
function hello() {
  const server = new McpServer({ name: "hello-typescript-1", version: "1.0.0" });
  server.registerTool(
    "greet",
    { description: "Greet a person.", inputSchema: { name: z.string() }, annotations: { readOnlyHint: true } },
    ({ name }) => ({ content: [{ type: "text", text: `Hello, ${name}` }] }),
  );
  server.registerResource("motto", "hello://motto", {}, (uri) => ({ contents: [{ uri: uri.href, text: "Be kind." }] }));
  server.registerPrompt("introduce", {}, () => ({ messages: [{ role: "user", content: { type: "text", text: "Who are you?" } }] }));
  return server;
}

const [mode, port] = process.argv.slice(2);
if (mode === "http") {
  const { StreamableHTTPServerTransport } = await import("@modelcontextprotocol/sdk/server/streamableHttp.js");
  createServer(async (request, response) => {
    if (request.method !== "POST") return void response.writeHead(405).end();
    const server = hello();
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
    response.on("close", () => void server.close());
    await server.connect(transport);
    await transport.handleRequest(request, response);
  }).listen(Number(port), "127.0.0.1");
} else {
  await hello().connect(new StdioServerTransport());
}
