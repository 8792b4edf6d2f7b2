// @ts-check
// The speed benchmark's Node server: stdio, or "http PORT". It counts as servers/gosdk does.
import { randomUUID } from "node:crypto";
import { openSync, writeSync } from "node:fs";
import { createServer } from "node:http";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { z } from "zod";

const counts = openSync(process.env.COUNT_FILE ?? "", "a");

/** @param {import("@modelcontextprotocol/sdk/shared/transport.js").Transport} transport */
async function serve(transport) {
  const server = new McpServer({ name: "counting", version: "1.0.0" });
  server.registerTool(
    "search0",
    { description: "Search.", inputSchema: { text: z.string(), limit: z.number().int().optional() }, annotations: { readOnlyHint: true } },
    ({ text, limit }) => {
      writeSync(counts, `valid ${limit ?? 0} ${JSON.stringify(text.slice(0, 200))}\n`);
      return { content: [{ type: "text", text: "nothing found" }] };
    },
  );
  transport.onmessage = (message) => {
    if ("method" in message) writeSync(counts, `${JSON.stringify(message.method).slice(1, -1)}\n`);
  };
  await server.connect(transport);
}

const [mode, port] = process.argv.slice(2);
if (mode === "http") {
  const { StreamableHTTPServerTransport } = await import("@modelcontextprotocol/sdk/server/streamableHttp.js");
  /** @type {Map<unknown, InstanceType<typeof StreamableHTTPServerTransport>>} */
  const sessions = new Map();
  createServer(async (request, response) => {
    const id = request.headers["mcp-session-id"];
    let transport = sessions.get(id);
    if (id && !transport) return void response.writeHead(404).end();
    if (!transport) {
      const opened = new StreamableHTTPServerTransport({
        sessionIdGenerator: randomUUID,
        onsessioninitialized: (given) => void sessions.set(given, opened),
        onsessionclosed: (given) => void sessions.delete(given),
      });
      await serve((transport = opened));
    }
    await transport.handleRequest(request, response);
  }).listen(Number(port), "127.0.0.1");
} else {
  await serve(new StdioServerTransport());
}
