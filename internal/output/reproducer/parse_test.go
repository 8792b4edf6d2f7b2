package reproducer

import (
	"bytes"
	"strings"
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
)

const small = `{"formatVersion": 1, "specRevision": "2025-11-25", "target": {"command": "srv", "environmentNames": []},
 "scenario": {"formatVersion": 1, "id": "x", "specRevision": "2025-11-25", "steps": [
  {"type": "send", "name": "a", "message": {"id": 9007199254740993, "z": "\ud800<", "z": 1e400}},
  {"type": "send-raw", "bytesBase64": "/w==", "refs": [{"name": "r", "step": "a", "pointer": "/result"}]}]}}`

func TestMessagesKeepTheirBytesThroughAFile(t *testing.T) {
	file, err := Parse("f", []byte(small))
	if err != nil {
		t.Fatal(err)
	}
	written, _ := jsonvalue.Indent(file)
	if file, err = Parse("f", written); err != nil || string(file.Scenario.Steps[0].Message) != `{"id":9007199254740993,"z":"\ud800<","z":1e400}` {
		t.Errorf("%v: %s", err, written)
	}
}

func TestDamageIsNamed(t *testing.T) {
	for says, change := range map[string][2]string{
		"newer than this":   {`{"formatVersion": 1, "spec`, `{"formatVersion": 2, "spec`},
		"f:3:":              {`"name": "a"`, `"title": "a"`},
		"no earlier step":   {`"step": "a"`, `"step": "b"`},
		"step 2 has the un": {`"send-raw"`, `"shout"`},
		"make them agree":   {`"x", "specRevision": "2025-11-25"`, `"x", "specRevision": "2025-06-18"`},
	} {
		if _, err := Parse("f", []byte(strings.Replace(small, change[0], change[1], 1))); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("want %q, got %v", says, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(small))
	f.Add([]byte("// comment\n" + strings.Replace(small, "}]}}", "},]}}", 1)))
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := Parse("f", data)
		if err != nil {
			return
		}
		first, _ := jsonvalue.Indent(file)
		if file, err = Parse("f", first); err != nil {
			t.Fatalf("what was read cannot be read again once written: %v\n%s", err, first)
		}
		if second, _ := jsonvalue.Indent(file); !bytes.Equal(first, second) {
			t.Fatalf("changed on a round trip:\n%s\n%s", first, second)
		}
	})
}
