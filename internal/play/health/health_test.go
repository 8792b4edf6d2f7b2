package health

import (
	"testing"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/scenario"
)

func call(latency time.Duration, result string) *scenario.Exchange {
	reply := jsonrpc.Parse([]byte(`{"jsonrpc":"2.0","id":1,"result":` + result + `}`))
	return &scenario.Exchange{Method: "tools/call", Tool: "a", Plain: true, Latency: latency, Reply: reply}
}

func TestAToolIsSlowUntilItWorksQuickly(t *testing.T) {
	var r Record
	for _, step := range []struct {
		call         *scenario.Exchange
		worked, slow bool
	}{
		{call(time.Millisecond, `{"isError":true}`), false, false},
		{call(2*time.Second, `{}`), true, true},
		{call(time.Millisecond, `{"isError":true}`), true, true},
		{call(time.Millisecond, `{}`), true, false},
		{call(2*time.Second, `{}`), true, false},
	} {
		r.Observe(step.call)
		if r.Worked != step.worked || r.Slow() != step.slow {
			t.Fatalf("after %s in %s: %+v", step.call.Reply.Raw, step.call.Latency, r)
		}
	}
}

func TestAMalformedCallIsNotHeldAgainstItsTool(t *testing.T) {
	records, x := Records{}, call(0, `{}`)
	if records.Of(x) != records.Tool("a") {
		t.Error("a call has another record than its tool")
	}
	x.Plain = false
	if records.Of(x) == records.Tool("a") {
		t.Error("a malformed call has the record of its tool")
	}
}
