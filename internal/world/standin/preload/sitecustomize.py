"""Makes a Python server trust Shakedown's stand-in and, where it is not confined, connect to it.

Python imports this at start-up. It then imports the sitecustomize that it hides, if there is one.
"""

from __future__ import annotations

import importlib.machinery
import importlib.util
import os
import sys
from collections.abc import Callable
from typing import Any

AUTHORITY = os.environ.get("SHAKEDOWN_STAND_IN_AUTHORITY", "")
STAND_IN = os.environ.get("SHAKEDOWN_STAND_IN", "")
LOOPBACK_PORTS = os.environ.get("SHAKEDOWN_STAND_IN_PORTS", "").split(",")
# Every remote name resolves to this, and connections to it go to the stand-in.
MARKER = "127.0.0.80"


def trust_authority(certifi: Any) -> None:
    certifi.where = certifi.core.where = lambda: AUTHORITY


def honour_proxy(aiohttp: Any) -> None:
    original = aiohttp.ClientSession.__init__

    def init(self: Any, *args: Any, **options: Any) -> None:
        original(self, *args, **{**options, "trust_env": True})

    aiohttp.ClientSession.__init__ = init


def is_remote(host: object) -> bool:
    name = host.decode(errors="replace") if isinstance(host, bytes) else str(host or "")
    name = name.lower().rstrip(".")
    is_loopback = name.startswith("127.") and name.replace(".", "").isdigit()
    is_local = name in ("", "localhost", "0.0.0.0", "::", "::1") or name.endswith(".localhost")
    return name == MARKER or not (is_loopback or is_local)


def redirect_sockets(socket: Any) -> None:
    """Catches the clients that ignore proxy variables."""
    host, _, port = STAND_IN.rpartition(":")
    resolve = socket.getaddrinfo

    def getaddrinfo(host: Any, port: Any, family: int = 0, type: int = 0, proto: int = 0, flags: int = 0) -> Any:
        if is_remote(host) or (host == "localhost" and str(port) in LOOPBACK_PORTS):
            return resolve(MARKER, port, socket.AF_INET, type, proto)
        return resolve(host, port, family, type, proto, flags)

    def redirected(connect: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
        def method(self: Any, address: Any) -> Any:
            is_tcp = self.family == socket.AF_INET and self.type == socket.SOCK_STREAM
            is_caught = is_tcp and (is_remote(address[0]) or str(address[1]) in LOOPBACK_PORTS)
            return connect(self, (host, int(port)) if is_caught else address)

        return method

    socket.getaddrinfo = getaddrinfo
    socket.socket.connect = redirected(socket.socket.connect)
    socket.socket.connect_ex = redirected(socket.socket.connect_ex)


class AfterImport:
    """Changes a module once the server has imported it, so that start-up pays for no other."""

    def __init__(self, changes: dict[str, Callable[[Any], None]]) -> None:
        self.changes = changes

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        change = self.changes.pop(name, None)
        if change is None:
            return None
        spec: Any = importlib.util.find_spec(name)
        self.changes[name] = change
        if spec is None or not isinstance(spec.loader, importlib.machinery.SourceFileLoader):
            return spec
        loader: Any = spec.loader
        execute = loader.exec_module

        def exec_module(module: Any) -> None:
            execute(module)
            change(module)

        loader.exec_module = exec_module
        return spec


def install() -> None:
    changes: dict[str, Callable[[Any], None]] = {}
    if AUTHORITY:
        changes["certifi"] = trust_authority
    if STAND_IN:
        changes.update(aiohttp=honour_proxy, socket=redirect_sockets)
    for name in [name for name in changes if name in sys.modules]:
        changes.pop(name)(sys.modules[name])
    sys.meta_path.insert(0, AfterImport(changes))


def import_hidden() -> None:
    here = os.path.dirname(os.path.abspath(__file__))
    folders = [os.path.abspath(folder) for folder in sys.path]
    later = folders[folders.index(here) + 1 :] if here in folders else folders
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", [folder for folder in later if folder != here])
    if spec is not None and spec.loader is not None:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


install()
import_hidden()
