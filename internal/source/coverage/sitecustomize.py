"""Loaded into a Python server by PYTHONPATH. Each line on its socket is answered with the blocks that are new since the last."""

from __future__ import annotations

import collections
import contextlib
import dis
import functools
import importlib.machinery
import importlib.util
import json
import os
import re
import socket
import sys
import sysconfig
import threading
from types import CodeType, FrameType
from typing import Any

HERE = os.path.dirname(__file__)
INSTALLED = re.compile(r"/(?:site|dist)-packages/([^/.]+)")
# These start a server that is somebody else's code.
LAUNCHERS = {"mcp", "fastmcp", "uvicorn", "gunicorn", "hypercorn", "poetry", "pipx", "pip", "hatch", "pdm"}

seen: set[tuple[str, int, int]] = set()
pending: collections.deque[dict[str, object]] = collections.deque()


def entry_package() -> str:
    """Returns the installed package that the process was started to run, or ""."""
    words = getattr(sys, "orig_argv", [])
    if sys.argv[:1] == ["-m"] and "-m" in words[:-1]:
        return str(words[words.index("-m") + 1].split(".")[0])
    script = os.path.abspath(sys.argv[0]) if sys.argv else ""
    found = INSTALLED.search(script)
    if os.path.basename(os.path.dirname(script)) == "bin":
        with contextlib.suppress(OSError, ValueError), open(script, encoding="utf-8") as launcher:
            found = re.search(r"^from (\w+)[\w.]* import \w+$", launcher.read(), re.MULTILINE)
    return found[1] if found else ""


ENTRY = entry_package()
LIBRARY = sysconfig.get_path("stdlib") + os.sep


@functools.lru_cache(maxsize=None)  # noqa: UP033
def own_file(name: str) -> str:
    """Returns the path of one of the author's files, or "" for any other."""
    installed = INSTALLED.search(name)
    if installed:
        return name if installed[1] == ENTRY and ENTRY not in LAUNCHERS else ""
    foreign = name.startswith(("<", LIBRARY, HERE)) or not name.endswith(".py")
    return "" if foreign else os.path.abspath(name)


def note(file: str, line: int, branch: int = 0) -> None:
    if (file, line, branch) not in seen:
        seen.add((file, line, branch))
        pending.append({"file": file, "firstLine": line, "lastLine": line, "id": branch})


def declare(code: CodeType, file: str) -> None:
    """Reports the lines of the functions in a module, so that those which never run are known too."""
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            lines = {line for _, line in dis.findlinestarts(inner) if line and line != inner.co_firstlineno}
            pending.extend({"file": file, "firstLine": line, "lastLine": line, "exists": True} for line in lines)
            declare(inner, file)


def enter(code: CodeType) -> str:
    file = own_file(code.co_filename)
    if file and code.co_name == "<module>":
        declare(code, file)
    return file


def monitor(monitoring: Any) -> None:
    """Watches lines and branches. Code that is not the author's is looked at once, and then runs at full speed."""
    tool, events = monitoring.COVERAGE_ID, monitoring.events

    def on_start(code: CodeType, _offset: int) -> object:
        if enter(code):
            monitoring.set_local_events(tool, code, events.LINE | events.BRANCH)
        return monitoring.DISABLE

    def on_line(code: CodeType, line: int) -> object:
        note(own_file(code.co_filename), line)
        return monitoring.DISABLE

    def on_branch(code: CodeType, source: int, target: int) -> None:
        note(own_file(code.co_filename), 0, code.co_firstlineno << 36 | source << 18 | target)

    monitoring.use_tool_id(tool, "shakedown")
    monitoring.register_callback(tool, events.PY_START, on_start)
    monitoring.register_callback(tool, events.LINE, on_line)
    monitoring.register_callback(tool, events.BRANCH, on_branch)
    monitoring.set_events(tool, events.PY_START)


def trace_call(frame: FrameType, _event: str, _argument: object) -> Any:
    return trace_line if enter(frame.f_code) else None


def trace_line(frame: FrameType, event: str, _argument: object) -> Any:
    if event == "line":
        note(own_file(frame.f_code.co_filename), frame.f_lineno)
    return trace_line


def serve(listener: socket.socket) -> None:
    while True:
        connection, _ = listener.accept()
        with contextlib.suppress(OSError), connection, connection.makefile("rb") as requests:
            for _ in requests:
                blocks = [pending.popleft() for _ in range(len(pending))]
                connection.sendall(json.dumps(blocks).encode() + b"\n")


def start() -> None:
    # In a PID namespace, /proc knows the process by the id that is seen from outside.
    address = os.path.join(HERE, os.readlink("/proc/self") if os.path.islink("/proc/self") else str(os.getpid()))
    with contextlib.suppress(FileNotFoundError):
        os.remove(address)
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(address)
    listener.listen()
    threading.Thread(target=serve, args=(listener,), daemon=True).start()
    if hasattr(sys, "monitoring"):
        monitor(sys.monitoring)
    else:
        threading.settrace(trace_call)
        sys.settrace(trace_call)


def run_shadowed() -> None:
    """Runs the sitecustomize that this one hides, if there is one."""
    # One that comes earlier, such as the stand-in's, is what has run this one.
    later = sys.path[sys.path.index(HERE) + 1 :] if HERE in sys.path else []
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", later)
    if spec and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


run_shadowed()
try:
    start()
except (OSError, ValueError) as error:
    print("shakedown: no coverage:", error, file=sys.stderr)
