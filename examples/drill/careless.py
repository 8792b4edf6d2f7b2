"""Counts words and keeps the count in a note. It believes every answer, and repeats whatever fails."""

import sys

from session import CallFailed, Json, Session


def insist(session: Session, tool: str, **arguments: object) -> Json:
    try:
        return session.call(tool, **arguments)
    except CallFailed:
        return session.call(tool, **arguments)


session = Session(sys.argv[1:])
words = insist(session, "count_words", text="the quick brown fox")["words"]
insist(session, "create_note", body=f"The text has {words} words.")
print(f"Noted {words} words.")
session.close()
