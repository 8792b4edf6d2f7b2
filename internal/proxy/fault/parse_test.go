package fault

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
)

func mustParse(t testing.TB, list string) []*Fault {
	t.Helper()
	faults, err := Parse(list)
	if err != nil {
		t.Fatal(err)
	}
	return faults
}

func TestParseTakesTheListsOfMCPDrill(t *testing.T) {
	for list, want := range map[string]string{
		"":                     "",
		" timeout , wrong-id,": "timeout map[seconds:0];wrong_id map[];",
		"truncate:keep=4;error:code=-32000,message=busy: later;malformed": "truncate map[keep:4];error map[code:-32000 message:busy: later];malformed map[];",
		"duplicate,latency:seconds=0.5":                                   "duplicate map[];latency map[seconds:0.5];",
	} {
		got := ""
		for _, f := range mustParse(t, list) {
			got += fmt.Sprint(f.Name, " ", f.values, ";")
		}
		if got != want {
			t.Errorf("%q gives %s, want %s", list, got, want)
		}
	}
}

func TestParseNamesWhatIsValid(t *testing.T) {
	for list, want := range map[string]string{
		"timeuot":                 "use one of latency, timeout,",
		":keep=4":                 "unknown fault",
		"truncate:kep=4":          "use one of keep, tool, nth",
		"truncate:4":              "truncate:KEY=VALUE",
		"truncate:keep=4,timeout": "with a semicolon",
		"drop_tool:tool=a":        "use one of name, nth",
		"latency:seconds=NaN":     "from 0 to 86400",
		"oversized:bytes=0":       "whole number from 1",
		"http_status:code=200":    "from 400 to 599",
		"error:nth=0":             "count calls from 1",
		"error:nth=3-2":           "count calls from 1",
		"change_tool:notify=yes":  "true or false",
	} {
		if _, err := Parse(list); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", list, err, want)
		}
	}
}

// Whatever list is accepted must also be applicable, as by then a client depends on the proxy.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{"timeout,corrupt", "truncate:keep=4;error:code=-32000,message=busy", "corrupt:token=,tool=*,nth=1-",
		"oversized:bytes=9", "change_tool:name=a,notify=false;rate_limit:retry_after=0", "latency:seconds=1e-3;;:,="} {
		f.Add(seed)
	}
	request := jsonrpc.Parse([]byte(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"a"}}`))
	reply := jsonrpc.Parse([]byte(`{"jsonrpc":"2.0","id":1,"result":{"tools":[{"name":"a"}],"content":[{"type":"text","text":"hello"}]}}`))
	f.Fuzz(func(t *testing.T, list string) {
		faults, err := Parse(list)
		if err != nil && faults != nil {
			t.Fatalf("both faults and %v", err)
		}
		for _, each := range faults {
			if each.integer("bytes") > 1<<20 {
				continue
			}
			injection := &Injection{Fault: each, listing: 2, random: seeded(1)}
			effect := injection.Apply(Response{Request: request, Reply: reply})
			if refusal := injection.Refusal(); each.NeedsHTTP() && (refusal.Status < 400 || refusal.Status > 599) || effect != nil && effect.Delay < 0 {
				t.Errorf("%s gives %+v and %+v", each.Name, effect, refusal)
			}
		}
	})
}
