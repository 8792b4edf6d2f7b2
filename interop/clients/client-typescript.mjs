// @ts-check
// A client of server-everything on the official TypeScript SDK. See peers.Client for its arguments.
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

/** @typedef {{tool?: string, arguments?: Record<string, unknown>}} Step */

const [seconds, script, command, ...args] = process.argv.slice(2);
const options = { timeout: Number(seconds) * 1000 };
const client = new Client({ name: "drill", version: "1" }, { capabilities: { sampling: {} } });
client.setRequestHandler("sampling/createMessage", async () => ({
  role: "assistant",
  model: "none",
  content: { type: "text", text: "sampled" },
}));

/**
 * @param {Step} step
 * @returns {Promise<string[]>}
 */
async function play(step) {
  if (!step.tool) {
    const { tools } = await client.listTools(undefined, options);
    return tools.map((tool) => `${tool.name}: ${tool.description}`);
  }
  const { content } = await client.callTool({ name: step.tool, arguments: step.arguments }, options);
  return content.flatMap((block) => (block.type === "text" ? [block.text] : []));
}

await client.connect(
  command.startsWith("http://") ? new StreamableHTTPClientTransport(new URL(command)) : new StdioClientTransport({ command, args }),
);
for (const step of JSON.parse(script)) {
  const outcome = await play(step).then(
    (texts) => ({ text: texts.join("\n") }),
    (error) => ({ error: String(error.message) }),
  );
  console.log(JSON.stringify(outcome));
}
await client.close();
