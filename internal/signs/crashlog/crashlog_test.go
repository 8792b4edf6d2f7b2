package crashlog

import "testing"

func TestTellingPartOfStderr(t *testing.T) {
	for name, c := range map[string]struct {
		stderr, want string
		traced       bool
	}{
		"go": {"listening\npanic: assignment to entry in nil map\n\ngoroutine 7 [running]:\nreflect.mapassign(0x1)\n\t/go/src/reflect/map.go:3 +0x1\n" +
			"main.(*store).put(0xc0, {0x1, 0x2})\n\t/app/store.go:41 +0x25\n", "panic: assignment to entry in nil map (/app/store.go:41)", true},
		"node": {"Error: earlier and harmless\nfile:///app/notes.js:41\n  x.y\n    ^\n\nTypeError: archive is undefined\n    at Array.map (<anonymous>)\n" +
			"    at getNote (file:///app/notes.js:41:7)\n    at node:internal/main:1:1\n\nNode.js v22.1.0\n", "TypeError: archive is undefined (/app/notes.js:41)", true},
		"python library": {"Traceback (most recent call last):\n  File \"/app/read.py\", line 4, in reader\n    await out.send(m)\n" +
			"  File \"/env/anyio/streams/memory.py\", line 287, in send\nanyio.BrokenResourceError\n", "anyio.BrokenResourceError (/app/read.py:4)", true},
		"python group": {"  + Exception Group Traceback (most recent call last):\n  |   File \"/app/main.py\", line 3, in <module>\n  | ExceptionGroup: unhandled errors\n" +
			"    |   File \"/app/notes.py\", line 9, in get_note\n    |     return notes[key]\n    | KeyError: 'a'\n    +----\n", "KeyError: 'a' (/app/notes.py:9)", true},
		"rust": {"thread 'main' panicked at src/main.rs:4:5:\nindex out of bounds\nnote: run with RUST_BACKTRACE=1\n",
			"thread 'main' panicked at src/main.rs:4:5: index out of bounds (src/main.rs:4)", true},
		"java": {"Exception in thread \"main\" java.lang.IllegalStateException: closed\r\n\tat app.Notes.get(Notes.java:12)\r\n",
			"Exception in thread \"main\" java.lang.IllegalStateException: closed (Notes.java:12)", true},
		"chosen exit": {"started\ninvalid character 'h' in literal true\n", "invalid character 'h' in literal true", false},
		"nothing":     {"", "", false},
	} {
		if got := Parse(c.stderr); got.String() != c.want || got.Traced != c.traced {
			t.Errorf("%s: %q, traced %v", name, got, got.Traced)
		}
	}
}

func TestCauseIgnoresTheInputAndKeepsThePlace(t *testing.T) {
	cause := func(message, function, input string) string {
		return Parse("RangeError: " + message + "\n    at " + function + " (/app/a.js:1:1)\n").Cause([]string{input})
	}
	if a, b := cause("no note hello at 17", "get", "hello"), cause("no note other at 4", "get", "other"); a != b {
		t.Errorf("one defect has two causes: %q and %q", a, b)
	}
	if cause("no note", "get", "") == cause("no note", "put", "") {
		t.Error("two places have one cause")
	}
}

func TestCauseSurvivesAnotherClosureInTheFile(t *testing.T) {
	cause := func(function string) string {
		return Parse("panic: no limit\n\ngoroutine 7 [running]:\n" + function + "(0x1)\n\t/app/main.go:41 +0x25\n").Cause(nil)
	}
	if a, b := cause("main.init.3.func1"), cause("main.init.12.func2.1"); a != b {
		t.Errorf("%q became %q", a, b)
	}
}
