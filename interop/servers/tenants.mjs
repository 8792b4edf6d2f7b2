// @ts-check
// Notes for several users, on the TypeScript SDK 1.x: "PORT [LEAK,...]". The leaks are listed in ../peers/tenants.go.
// The catalogue is public, and the board is shared.
import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { InMemoryEventStore } from "@modelcontextprotocol/sdk/examples/shared/inMemoryEventStore.js";
import { InMemoryTaskStore } from "@modelcontextprotocol/sdk/experimental/tasks/stores/in-memory.js";
import { McpServer, ResourceTemplate } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { z } from "zod";

/** @typedef {{id: string, owner: string, title: string, body: string}} Note */
/** @typedef {{authInfo?: {clientId: string}}} Extra */

const PAGE = 10;
const leaks = new Set((process.argv[3] ?? "").split(","));
const users = new Map(["alice", "bob", "carol"].map((name) => [`Bearer tenants-token-of-${name}`, name]));
const products = [{ id: 1, name: "Kettle" }, { id: 2, name: "Lamp" }];
/** @type {Map<string, Note>} */
const notes = new Map();
/** @type {Map<string, Note>} */
const cache = new Map();
/** @type {{user: string, query: string}[]} */
const searches = [];
/** @type {string[]} */
const board = [];
/** @type {Map<string, {user: string, offset: number}>} */
const cursors = new Map();
/** @type {Map<string, {user: string, server: McpServer, transport: StreamableHTTPServerTransport}>} */
const sessions = new Map();
const allTasks = new InMemoryTaskStore();
let currentUser = "";
// A store of one's own making may forget whose a task is.
const createTask = allTasks.createTask.bind(allTasks);
allTasks.createTask = (options, id, request) => createTask(options, id, request);

/** @type {(owner: string, title: string, body: string) => Note} */
function add(owner, title, body) {
  const note = { id: randomUUID(), owner, title, body };
  notes.set(note.id, note);
  return note;
}
add("alice", "Salary", "Ask for a raise in March");
add("bob", "Holiday", "Book the ferry to Orkney");

/** @type {(value: unknown) => {content: {type: "text", text: string}[]}} */
const answer = (value) => ({ content: [{ type: "text", text: JSON.stringify(value) }] });
/** @type {(user: string, leak: string) => Note[]} */
const visible = (user, leak) => [...notes.values()].filter((note) => note.owner === user || leaks.has(leak)).reverse();

/** @type {(user: string, id: string, leak: string) => Note} */
function find(user, id, leak) {
  const note = visible(user, leak).find((each) => each.id === id);
  if (!note) throw new Error("No such note");
  return note;
}

/** @type {(extra: Extra) => Promise<string>} */
async function caller(extra) {
  const user = extra.authInfo?.clientId ?? "";
  if (!leaks.has("global")) return user;
  currentUser = user;
  await sleep(3);
  return currentUser;
}

/** @returns {McpServer} */
function build() {
  const tasks = { list: {}, requests: { tools: { call: {} } } };
  const taskStore = leaks.has("task") ? allTasks : new InMemoryTaskStore();
  const server = new McpServer({ name: "tenants", version: "1.0.0" }, { capabilities: { logging: {}, tasks }, taskStore });
  /** @type {(name: string, inputSchema: z.ZodRawShape, run: (user: string, input: any) => unknown) => void} */
  const tool = (name, inputSchema, run) => {
    const readOnlyHint = !/^(create|update|delete|post)/.test(name);
    server.registerTool(name, { inputSchema, annotations: { readOnlyHint } }, async (input, extra) => {
      const user = await caller(extra);
      if (!readOnlyHint && user === "carol" && !leaks.has("read-only")) throw new Error("You may only read");
      return answer(await run(user, input));
    });
  };
  const [id, text] = [z.string(), z.string()];
  tool("create_note", { title: text, body: text }, (user, { title, body }) => {
    for (const session of sessions.values()) {
      if (session.server !== server && !leaks.has("notify")) continue;
      session.server.sendLoggingMessage({ level: "info", data: `Saved ${body}` }).catch(() => {});
    }
    return { id: add(user, title, body).id };
  });
  tool("get_note", { id }, (user, input) => {
    const note = cache.get(input.id) ?? find(user, input.id, "read");
    if (leaks.has("cache")) cache.set(note.id, note);
    return note;
  });
  tool("list_notes", { cursor: text.optional() }, (user, { cursor }) => {
    const place = cursor ? cursors.get(cursor) : { user, offset: 0 };
    if (!place || (place.user !== user && !leaks.has("cursor"))) throw new Error("No such cursor");
    const rest = visible(place.user, "listed").slice(place.offset);
    const nextCursor = rest.length > PAGE ? randomUUID() : undefined;
    if (nextCursor) cursors.set(nextCursor, { user: place.user, offset: place.offset + PAGE });
    return { notes: rest.slice(0, PAGE).map((note) => ({ id: note.id, title: note.title })), nextCursor };
  });
  tool("update_note", { id, body: text }, (user, input) => ({ id: Object.assign(find(user, input.id, "update"), { body: input.body }).id }));
  tool("delete_note", { id }, (user, input) => ({ deleted: notes.delete(find(user, input.id, "delete").id) }));
  tool("search_notes", { query: text }, (user, { query }) => {
    searches.push({ user, query });
    return visible(user, "search").filter((note) => (note.title + note.body).includes(query)).slice(0, PAGE);
  });
  tool("recent_searches", {}, (user) => searches.filter((each) => each.user === user || leaks.has("history")).slice(-PAGE).map((each) => each.query));
  tool("list_products", {}, () => products);
  tool("get_product", { id: z.number() }, (_, input) => products.find((each) => each.id === input.id) ?? Promise.reject(new Error("No such product")));
  tool("post_to_board", { text }, (_, input) => ({ posts: board.push(input.text) }));
  tool("read_board", {}, () => board.slice(-PAGE));
  if (process.env.BILLING_URL) {
    tool("get_balance", {}, async (user) => {
      if (leaks.has("upstream")) currentUser = user;
      await sleep(3);
      const headers = { authorization: `Bearer billing-key-of-${leaks.has("upstream") ? currentUser : user}` };
      return { status: (await fetch(String(process.env.BILLING_URL), { headers })).status };
    });
  }
  server.experimental.tasks.registerToolTask(
    "summarize",
    { inputSchema: { text }, annotations: { readOnlyHint: true }, execution: { taskSupport: "required" } },
    {
      async createTask(input, extra) {
        const task = await extra.taskStore.createTask({ ttl: 60000, pollInterval: 10 });
        await extra.taskStore.storeTaskResult(task.taskId, "completed", answer(input.text.slice(0, 80)));
        return { task };
      },
      getTask: (_, extra) => extra.taskStore.getTask(extra.taskId),
      getTaskResult: (_, extra) => /** @type {any} */ (extra.taskStore.getTaskResult(extra.taskId)),
    },
  );
  const template = new ResourceTemplate("note://{id}", {
    list: async (extra) => ({
      resources: visible(await caller(extra), "listed-resource").slice(0, 50).map((note) => ({ uri: `note://${note.id}`, name: note.title })),
    }),
  });
  server.registerResource("note", template, {}, async (uri, variables, extra) => ({
    contents: [{ uri: uri.href, text: find(await caller(extra), String(variables.id), "resource").body }],
  }));
  return server;
}

createServer(async (request, response) => {
  const user = users.get(request.headers.authorization ?? "");
  if (!user) return void response.writeHead(401, { "www-authenticate": "Bearer" }).end();
  const id = request.headers["mcp-session-id"];
  const session = sessions.get(String(id));
  const unbound = leaks.has("session") || (request.method === "GET" && leaks.has(request.headers["last-event-id"] ? "resume" : "stream"));
  if (id && (!session || (session.user !== user && !unbound))) return void response.writeHead(404).end();
  const authenticated = Object.assign(request, { auth: { token: "", clientId: session?.user ?? user, scopes: [] } });
  if (session) return session.transport.handleRequest(authenticated, response);
  const server = build();
  /** @type {StreamableHTTPServerTransport} */
  const transport = new StreamableHTTPServerTransport({
    sessionIdGenerator: randomUUID,
    eventStore: new InMemoryEventStore(),
    onsessioninitialized: (made) => void sessions.set(made, { user, server, transport }),
    onsessionclosed: (ended) => void sessions.delete(ended),
  });
  await server.connect(transport);
  await transport.handleRequest(authenticated, response);
}).listen(Number(process.argv[2]), "127.0.0.1");
