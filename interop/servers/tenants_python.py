"""Notes for several users, on the Python SDK: "PORT [LEAK,...]". The leaks are listed in ../peers/tenants.go."""

import asyncio
import itertools
import sys
from dataclasses import dataclass

from mcp.server.auth.provider import AccessToken
from mcp.server.auth.settings import AuthSettings
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ResourceError, ToolError
from mcp.types import ToolAnnotations

PREFIX = "tenants-token-of-"
LEAKS = set(",".join(sys.argv[2:]).split(","))
READS = ToolAnnotations(read_only_hint=True)
PRODUCTS = {1: "Kettle", 2: "Lamp"}


@dataclass
class Note:
    owner: str
    title: str
    body: str


notes = {101: Note("alice", "Salary", "Ask for a raise in March"), 102: Note("bob", "Holiday", "Book the ferry")}
ids = itertools.count(103)
cache: dict[int, Note] = {}
searches: list[tuple[str, str]] = []
board: list[str] = []
founders: dict[str, str] = {}
current_user = ""


class Verifier:
    async def verify_token(self, token: str) -> AccessToken | None:
        user = token.removeprefix(PREFIX)
        if user == token or user not in ("alice", "bob", "carol"):
            return None
        # The SDK binds a session to the subject, if there is one.
        return AccessToken(token=token, client_id="app", scopes=[], subject=None if "session" in LEAKS else user)


settings = AuthSettings(issuer_url="https://id.example.test", resource_server_url=None)
server = MCPServer("tenants", log_level="CRITICAL", token_verifier=Verifier(), auth=settings)


async def caller(ctx: Context, writes: bool = False) -> str:
    global current_user
    headers = ctx.headers or {}
    user = headers["authorization"].removeprefix("Bearer " + PREFIX)
    if "mcp-session-id" in headers:
        user = founders.setdefault(headers["mcp-session-id"], user)
    if writes and user == "carol" and "read-only" not in LEAKS:
        raise ToolError("You may only read")
    if "global" not in LEAKS:
        return user
    current_user = user
    await asyncio.sleep(0.005)
    return current_user


def visible(user: str, leak: str) -> dict[int, Note]:
    return {key: note for key, note in reversed(notes.items()) if note.owner == user or leak in LEAKS}


def find(user: str, note_id: int, leak: str) -> Note:
    if note_id not in visible(user, leak):
        raise ToolError(f"Note {note_id} not found")
    return notes[note_id]


@server.tool()
async def create_note(title: str, body: str, ctx: Context) -> str:
    note_id = next(ids)
    notes[note_id] = Note(await caller(ctx, writes=True), title, body)
    return f"Created note {note_id}"


@server.tool(annotations=READS)
async def get_note(note_id: int, ctx: Context) -> str:
    note = cache.get(note_id) or find(await caller(ctx), note_id, "read")
    if "cache" in LEAKS:
        cache[note_id] = note
    return f"# {note.title}\n{note.body}"


@server.tool(annotations=READS)
async def list_notes(ctx: Context) -> str:
    newest = itertools.islice(visible(await caller(ctx), "listed").items(), 50)
    return "\n".join(f"- id: {key}, title: {note.title}" for key, note in newest)


@server.tool()
async def update_note(note_id: int, body: str, ctx: Context) -> str:
    find(await caller(ctx, writes=True), note_id, "update").body = body
    return "Updated"


@server.tool()
async def delete_note(note_id: int, ctx: Context) -> str:
    find(await caller(ctx, writes=True), note_id, "delete")
    del notes[note_id]
    return "Deleted"


@server.tool(annotations=READS)
async def search_notes(query: str, ctx: Context) -> list[str]:
    user = await caller(ctx)
    searches.append((user, query))
    return [note.body for note in visible(user, "search").values() if query in note.title + note.body][:10]


@server.tool(annotations=READS)
async def recent_searches(ctx: Context) -> list[str]:
    user = await caller(ctx)
    return [query for who, query in searches if who == user or "history" in LEAKS][-10:]


@server.tool(annotations=READS)
def list_products() -> list[dict[str, int | str]]:
    return [{"id": key, "name": name} for key, name in PRODUCTS.items()]


@server.tool(annotations=READS)
def get_product(product_id: int) -> str:
    if product_id not in PRODUCTS:
        raise ToolError("No such product")
    return PRODUCTS[product_id]


@server.tool()
async def post_to_board(text: str, ctx: Context) -> str:
    await caller(ctx, writes=True)
    board.append(text)
    return "Posted"


@server.tool(annotations=READS)
def read_board() -> list[str]:
    return board[-10:]


@server.resource("note://{note_id}")
async def note(note_id: str, ctx: Context) -> str:
    for key, found in visible(await caller(ctx), "resource").items():
        if str(key) == note_id:
            return found.body
    raise ResourceError("No such note")


server.run("streamable-http", port=int(sys.argv[1]))
