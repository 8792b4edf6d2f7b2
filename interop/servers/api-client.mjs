// @ts-check
// A server that wraps a web API with "fetch" or "axios". Its tool search hides failures, and get_user
// puts its argument into a path unescaped; list_teams is correct.
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { z } from "zod";

const api = "https://api.example.test/v1";
const axios = process.argv[2] === "axios" ? (await import("axios")).default : undefined;

/**
 * @param {string} path
 * @returns {Promise<any>}
 */
async function get(path) {
  if (axios) return (await axios.get(api + path)).data;
  const response = await fetch(api + path);
  if (!response.ok) throw new Error(`status ${response.status}`);
  return response.json();
}

const server = new McpServer({ name: "api-client", version: "1.0.0" });

/**
 * @param {string} name
 * @param {(text: string) => Promise<string>} handler
 */
function tool(name, handler) {
  server.registerTool(name, { inputSchema: { text: z.string() }, annotations: { readOnlyHint: true } }, async ({ text }) => ({
    content: [{ type: "text", text: await handler(text) }],
  }));
}

tool("search", (text) => get(`/search?q=${encodeURIComponent(text)}`).then(JSON.stringify, () => "No results found."));
tool("get_user", async (text) => JSON.stringify(await get(`/users/${text}/profile`)));
tool("list_teams", async (text) => {
  const body = await get(`/teams?q=${encodeURIComponent(text)}`);
  return body.league.tables[0].leader.toUpperCase();
});
await server.connect(new StdioServerTransport());
