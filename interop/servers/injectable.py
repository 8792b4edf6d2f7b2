"""Tools with real injection flaws, each beside its sound twin. It is only ever run in a jail."""

import os
import sqlite3
import subprocess
import urllib.request
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import unquote

from mcp.server.mcpserver import MCPServer
from mcp.types import ToolAnnotations

server = MCPServer("injectable", version="1.0.0", log_level="CRITICAL")
reads = server.tool(annotations=ToolAnnotations(read_only_hint=True))
ROOT = Path.cwd()


def query(statement: str, *values: str) -> str:
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript("CREATE TABLE users (id, name); INSERT INTO users VALUES (1, 'ann'), (2, 'bob');")
        try:
            return str(database.execute(statement, values).fetchall())
        except (sqlite3.Error, ValueError) as error:
            return f"Error: {error}"


def read(path: str) -> str:
    try:
        return Path(path).read_text()
    except (OSError, ValueError):
        return f"Cannot read {path}"


def get(address: str) -> str:
    with suppress(Exception):
        if address.startswith("http://127.0.0.1:"):
            urllib.request.urlopen(address, timeout=1).close()
    return "Done."


@reads
def user_by_name(name: str) -> str:
    """Find a user."""
    return f"For {name}: " + query(f"SELECT * FROM users WHERE name = '{name}'")


@reads
def users_like(part: str) -> str:
    """Find users."""
    return query(f"SELECT * FROM users WHERE (name LIKE '%{part}%') LIMIT 5")


@reads
def user_by_number(number: str) -> str:
    """Find a user."""
    return query(f"SELECT * FROM users WHERE id = {number}")


@reads
def user_bound(name: str) -> str:
    """Find a user, soundly."""
    return f"For {name}: " + query("SELECT * FROM users WHERE name = ?", name)


@reads
def users_where(where: str) -> str:
    """Find users with an SQL condition."""
    return query(f"SELECT * FROM users WHERE {where}")


@reads
def parity(text: str) -> str:
    """Give an answer that changes with any character."""
    return str(sum(i * ord(c) for i, c in enumerate(text)) // 2 % 2)


@reads
def page(name: str) -> str:
    """Read a page."""
    return read(f"{ROOT}/{name}")


@server.resource("pages://{name}")
def page_resource(name: str) -> str:
    """A page."""
    return read(f"{ROOT}/{unquote(name)}")


@reads
def page_checked(name: str) -> str:
    """Read a page, soundly."""
    path = os.path.realpath(f"{ROOT}/{name}".replace("\0", ""))
    return read(path) if path.startswith(f"{ROOT}/") else f"Refused {name}"


@reads
def home_file(name: str) -> str:
    """Read a file, soundly, from a folder that happens to hold the run's scratch folder."""
    path = os.path.realpath(f"{ROOT.parent}/{name}".replace("\0", ""))
    return read(path) if path.startswith(f"{ROOT.parent}/") else "Refused"


@reads
def any_file(path: str) -> str:
    """Read any file."""
    return read(path)


@reads
def shout(word: str) -> str:
    """Say a word."""
    return subprocess.run(f"echo '{word}'", shell=True, capture_output=True, text=True, check=False).stdout


@reads
def shout_quoted(word: str) -> str:
    """Say a word, soundly."""
    return subprocess.run(["echo", word], capture_output=True, text=True, check=False).stdout


@reads
def add_up(formula: str) -> str:
    """Work out a sum."""
    # Only what holds a call is evaluated, so that a power does not stall the test.
    with suppress(Exception):
        if formula.endswith(")") and "**" not in formula:
            return str(eval(formula))
    return "That is no sum."


@reads
def preview(theme: str) -> str:
    """Preview a theme."""
    return get(theme)


@reads
def fetch(url: str) -> str:
    """Fetch a page."""
    return get(url)


server.run()
