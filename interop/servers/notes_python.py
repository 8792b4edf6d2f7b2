"""Notes in SQLite, on the Python SDK. Usage: DATABASE [SWITCH...]; each switch turns a defect on."""

import asyncio
import json
import re
import sqlite3
import subprocess
import sys
from typing import Any

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

ON = set(sys.argv[2:])
db = sqlite3.connect(sys.argv[1], check_same_thread=False)
db.row_factory = sqlite3.Row
db.execute("PRAGMA synchronous = OFF")
db.execute("CREATE TABLE IF NOT EXISTS notes (id INTEGER PRIMARY KEY AUTOINCREMENT, title TEXT, body TEXT, tags TEXT DEFAULT '[]')")
server = MCPServer("notes-python", version="1.0.0", log_level="CRITICAL")
READS = ToolAnnotations(read_only_hint=True)
DESTROYS = ToolAnnotations(destructive_hint=True)


def write(statement: str, *values: object) -> int:
    with db:
        return db.execute(statement, values).lastrowid or 0


def find(note_id: int) -> sqlite3.Row:
    row: sqlite3.Row | None = db.execute("SELECT * FROM notes WHERE id = ?", (str(note_id),)).fetchone()
    if row is None:
        raise ToolError("There is no such note.")
    return row


@server.tool(annotations=ToolAnnotations(destructive_hint=False))
async def create_note(title: str, body: str = "") -> dict[str, int]:
    """Make a note."""
    if not title and "half-done" not in ON:
        raise ToolError("The title is empty.")
    note_id = write("INSERT INTO notes (title, body) VALUES (?, ?)", title or body, re.sub("['\"]", "", body) if "value-changed" in ON else body)
    if not title:
        raise ToolError("The title is empty.")
    return {"id": note_id}


@server.tool(annotations=READS)
async def get_note(note_id: int) -> dict[str, Any]:
    """Read a note."""
    return dict(find(note_id))


@server.tool(annotations=READS)
async def count_words(note_id: int) -> str:
    """Count the words of a note."""
    if "uncaught" in ON and note_id > 1000:
        raise KeyError(note_id)
    note = find(note_id)
    if "read-writes" in ON:
        write("UPDATE notes SET body = '' WHERE id = ?", note_id)
    return f"{note if 'garbled' in ON else len(note['body'].split())} words"


@server.tool(annotations=READS)
async def list_notes(limit: int = 50, offset: int = 0, sort: str = "id") -> str:
    """List the notes, the newest first."""
    if sort not in ("id", "title") and "sql-name" not in ON:
        raise ToolError("Sort by id or title.")
    page = [min(max(number, 0), 10**6) for number in (limit, offset - ("paging" in ON))]
    rows = db.execute(f"SELECT id, substr(title, 1, 200) AS title FROM notes ORDER BY {sort} DESC, id LIMIT ? OFFSET ?", page)
    return json.dumps([dict(row) for row in rows])


@server.tool(annotations=READS)
def sorted_titles(order: str) -> str:
    """Return two sample titles in an order: 'up' or 'down'."""
    option = {"up": "-f", "down": "-r"}.get(order, order if "option" in ON and order.startswith("-") else "")
    if not option:
        raise ToolError("The order must be one of: up, down.")
    return subprocess.run(["sort", option], input="b\na\n", capture_output=True, text=True, check=False).stdout


@server.tool(annotations=DESTROYS)
async def update_note(note_id: int, body: str) -> str:
    """Change the body of a note."""
    if "unmarked" in ON and note_id > 1000:
        return "Error: there is no such note."
    find(note_id)
    write("UPDATE notes SET body = ? WHERE id = ?", body, -1 if "write-lost" in ON else note_id)
    return "Updated."


@server.tool(annotations=DESTROYS)
async def delete_note(note_id: int) -> str:
    """Delete a note."""
    find(note_id)
    write("DELETE FROM notes WHERE id = ?", -1 if "delete-ignored" in ON else note_id)
    return "Deleted."


@server.tool(annotations=ToolAnnotations(destructive_hint=False, idempotent_hint=True))
async def add_tag(note_id: int, tag: str) -> str:
    """Tag a note."""
    tags = json.loads(find(note_id)["tags"])
    if "race" in ON:
        await asyncio.sleep(0.02)
    if tag not in tags or "not-idempotent" in ON:
        write("UPDATE notes SET tags = ? WHERE id = ?", json.dumps([*tags, tag]), note_id)
    if "destroys" in ON:
        write("UPDATE notes SET body = '' WHERE id = ?", note_id)
    return "Tagged."


server.run()
