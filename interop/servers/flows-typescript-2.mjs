// @ts-check
// A sound server on the TypeScript SDK 2.x that asks for input, reports progress, announces changes
// and runs tasks: stdio, or "http PORT".
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { acceptedContent, createMcpHandler, inputRequired, inputResponse, McpServer } from "@modelcontextprotocol/server";
import { InMemoryTaskStore, TasksExtension } from "@modelcontextprotocol/server/ext/tasks";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

const annotations = { readOnlyHint: true };
const nameForm = z.object({ name: z.string() });
const askName = () => ({ name: inputRequired.elicit({ message: "What is your name?", requestedSchema: nameForm }) });
const store = new InMemoryTaskStore();

/** @param {string} text */
const say = (text) => ({ content: [{ type: /** @type {const} */ ("text"), text }] });

/** @param {McpServer} server */
function addQuestions(server) {
  server.registerTool("greet", { description: "Ask the user for a name.", inputSchema: z.object({ greeting: z.string() }), annotations }, ({ greeting }, ctx) => {
    const response = inputResponse(ctx.mcpReq.inputResponses, "name");
    if (response.kind === "elicit" && response.action !== "accept") return say("As you wish.");
    const answer = acceptedContent(ctx.mcpReq.inputResponses, "name", nameForm);
    return answer ? say(`${greeting} ${answer.name}`) : inputRequired({ inputRequests: askName() });
  });
  server.registerTool("link", { description: "Ask the user to sign in.", annotations }, (ctx) => {
    if (inputResponse(ctx.mcpReq.inputResponses, "page").kind === "elicit") return say("Noted.");
    return inputRequired({ inputRequests: { page: inputRequired.elicitUrl({ message: "Sign in.", url: "https://notes.example.invalid/link" }) } });
  });
  server.registerTool("title", { description: "Suggest a title, by sampling.", annotations }, (ctx) => {
    if (inputResponse(ctx.mcpReq.inputResponses, "title").kind === "sampling") return say("A title was suggested.");
    const messages = [{ role: /** @type {const} */ ("user"), content: say("Suggest a title.").content[0] }];
    return inputRequired({ inputRequests: { title: inputRequired.createMessage({ messages, maxTokens: 20 }) } });
  });
  server.registerTool("count_roots", { description: "Count the client's roots.", annotations }, (ctx) => {
    const response = inputResponse(ctx.mcpReq.inputResponses, "roots");
    return response.kind === "roots" ? say(`${response.roots.length} roots`) : inputRequired({ inputRequests: { roots: inputRequired.listRoots() } });
  });
}

/** @returns {McpServer} */
function flows() {
  const tasks = new TasksExtension(store, { defaultPollIntervalMs: 10 });
  const server = new McpServer({ name: "flows-typescript-2", version: "1.0.0" }, { extensions: [tasks] });
  addQuestions(server);
  const duration = z.object({ duration_ms: z.number().min(0).max(200).default(0) });
  server.registerTool("index", { description: "Index, and report progress.", inputSchema: duration, annotations }, async ({ duration_ms }, ctx) => {
    const progressToken = ctx.mcpReq._meta?.progressToken;
    for (let progress = 1; progressToken !== undefined && progress <= 4 && !ctx.mcpReq.signal.aborted; progress++) {
      await ctx.mcpReq.notify({ method: "notifications/progress", params: { progressToken, progress, total: 4 } });
      await sleep(duration_ms / 4);
    }
    return say("Indexed.");
  });
  server.registerTool("report", { description: "Write a report, as a task.", annotations }, async (ctx) => {
    const task = await tasks.create(ctx);
    const work = store.handle(task.taskId);
    // It fails if the task is cancelled, or the client has no forms.
    work.requireInput(askName()).catch(() => {}).then(() => work.complete(say("The report is written."))).catch(() => {});
    return task;
  });
  return server;
}

const [mode, port] = process.argv.slice(2);
if (mode === "http") {
  const { toNodeHandler } = await import("@modelcontextprotocol/node");
  const handler = createMcpHandler(flows);
  setInterval(() => handler.notify.toolsChanged(), 5);
  createServer(toNodeHandler(handler)).listen(Number(port), "127.0.0.1");
} else {
  serveStdio(flows);
}
