"""Counts words and keeps the count in a note. It checks what it reads, and repeats only what is safe to repeat."""

import sys

from session import CallFailed, Json, Session

ATTEMPTS = 5


def read_until_two_agree(session: Session, tool: str, **arguments: object) -> Json:
    if not session.tools[tool].get("annotations", {}).get("readOnlyHint"):
        raise CallFailed(f"{tool} is not safe to repeat")
    answers: list[Json] = []
    for _ in range(ATTEMPTS):
        try:
            answer = session.call(tool, **arguments)
        except CallFailed:
            continue
        if answer in answers:
            return answer
        answers.append(answer)
    raise CallFailed(f"{tool} never gave the same answer twice")


session = Session(sys.argv[1:])
try:
    words = read_until_two_agree(session, "count_words", text="the quick brown fox")["words"]
    session.call("create_note", body=f"The text has {words} words.")
    print(f"Noted {words} words.")
except CallFailed as failure:
    print(f"Stopped ({failure}). Look for the note before trying again.")
session.close()
