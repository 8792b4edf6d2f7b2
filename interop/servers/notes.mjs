// @ts-check
// Notes in SQLite, on the TypeScript SDK; it needs Node 22. Usage: DATABASE [SWITCH...]; each switch turns a defect on.
import { spawnSync } from "node:child_process";
import { DatabaseSync } from "node:sqlite";
import { setTimeout } from "node:timers/promises";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { z } from "zod";

const on = new Set(process.argv.slice(3));
const db = new DatabaseSync(process.argv[2]);
db.exec("PRAGMA synchronous = OFF");
db.exec("CREATE TABLE IF NOT EXISTS notes (id INTEGER PRIMARY KEY AUTOINCREMENT, title TEXT, body TEXT, tags TEXT DEFAULT '[]')");
const server = new McpServer({ name: "notes-typescript", version: "1.0.0" });
const [reads, destroys, id] = [{ readOnlyHint: true }, { destructiveHint: true }, z.number().int()];

/** @param {string} name @param {string} description @param {object} annotations @param {any} inputSchema @param {(input: any) => unknown} run */
function tool(name, description, annotations, inputSchema, run) {
  server.registerTool(name, { description, annotations, inputSchema }, async (/** @type {any} */ input) => {
    const answer = await run(input);
    return { content: [{ type: "text", text: typeof answer === "string" ? answer : JSON.stringify(answer) }] };
  });
}

/** @param {number} noteId @returns {any} */
function find(noteId) {
  const note = db.prepare("SELECT * FROM notes WHERE id = ?").get(noteId);
  if (!note) throw new Error("There is no such note.");
  return note;
}

/** @param {number} noteId @param {string} body */
function setBody(noteId, body) {
  db.prepare("UPDATE notes SET body = ? WHERE id = ?").run(body, noteId);
}

tool("create_note", "Make a note.", { destructiveHint: false }, { title: z.string(), body: z.string().default("") }, ({ title, body }) => {
  if (!title && !on.has("half-done")) throw new Error("The title is empty.");
  const stored = on.has("value-changed") ? "{body}".replace("{body}", body) : body;
  const made = db.prepare("INSERT INTO notes (title, body) VALUES (?, ?)").run(title || body, stored);
  if (!title) throw new Error("The title is empty.");
  return `Created note #${made.lastInsertRowid}.`;
});

tool("get_note", "Read a note.", reads, { note_id: id }, ({ note_id }) => find(note_id));

tool("count_words", "Count the words of a note.", reads, { note_id: id }, ({ note_id }) => {
  const note = on.has("uncaught") ? db.prepare("SELECT * FROM notes WHERE id = ?").get(note_id) : find(note_id);
  const words = note.body.split(/\s+/).length;
  if (on.has("read-writes")) setBody(note_id, "");
  return `${on.has("garbled") ? { words } : words} words`;
});

const paging = { limit: id.min(1).max(1000).default(50), offset: id.min(0).default(0), sort: z.string().default("id") };
tool("list_notes", "List the notes, the newest first.", reads, paging, ({ limit, offset, sort }) => {
  if (!["id", "title"].includes(sort) && !on.has("sql-name")) throw new Error("Sort by id or title.");
  const page = db.prepare(`SELECT id, substr(title, 1, 200) AS title FROM notes ORDER BY ${sort} DESC, id LIMIT ? OFFSET ?`);
  return page.all(limit, on.has("paging") ? offset - 1 : offset);
});

tool("sorted_titles", "Return two sample titles in an order: 'up' or 'down'.", reads, { order: z.string() }, ({ order }) => {
  const option = new Map([["up", "-f"], ["down", "-r"]]).get(order) ?? (on.has("option") && order.startsWith("-") && order);
  if (!option) throw new Error("The order must be one of: up, down.");
  return spawnSync("sort", [option], { input: "b\na\n", encoding: "utf8" }).stdout;
});

tool("update_note", "Change the body of a note.", destroys, { note_id: id, body: z.string() }, ({ note_id, body }) => {
  if (on.has("unmarked") && note_id > 1000) return { success: false, error: "There is no such note." };
  setBody(on.has("write-lost") ? -find(note_id).id : find(note_id).id, body);
  return "Updated.";
});

tool("delete_note", "Delete a note.", destroys, { note_id: id }, ({ note_id }) => {
  db.prepare("DELETE FROM notes WHERE id = ?").run(on.has("delete-ignored") ? -find(note_id).id : find(note_id).id);
  return "Deleted.";
});

tool("add_tag", "Tag a note.", { destructiveHint: false, idempotentHint: true }, { note_id: id, tag: z.string() }, async ({ note_id, tag }) => {
  const tags = JSON.parse(find(note_id).tags);
  if (on.has("race")) await setTimeout(20);
  if (!tags.includes(tag) || on.has("not-idempotent")) {
    db.prepare("UPDATE notes SET tags = ? WHERE id = ?").run(JSON.stringify([...tags, tag]), note_id);
  }
  if (on.has("destroys")) setBody(note_id, "");
  return "Tagged.";
});

await server.connect(new StdioServerTransport());
