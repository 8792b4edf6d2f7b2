package survival

import (
	"slices"
	"testing"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/scenario"
)

func TestOneStallDoesNotSpareAToolFromTheSoak(t *testing.T) {
	for _, c := range []struct {
		milliseconds []time.Duration
		quick        bool
	}{
		{[]time.Duration{1}, true},
		{[]time.Duration{400, 80, 1}, true},
		{[]time.Duration{80, 80, 80}, false},
		{[]time.Duration{2000}, false},
	} {
		calls := 0
		x := quickCall(func() *scenario.Exchange {
			calls++
			return &scenario.Exchange{Reply: jsonrpc.Parse([]byte(`{"id":1,"result":{}}`)), Latency: c.milliseconds[calls-1] * time.Millisecond}
		})
		if (x != nil) != c.quick || calls != len(c.milliseconds) {
			t.Errorf("%d ms: quick %v after %d calls", c.milliseconds, x != nil, calls)
		}
	}
}

func TestNoiseDoesNotCrowdOutALeak(t *testing.T) {
	got := steepest(map[string]float64{"a": 3000, "b": 4000, "leaks": 65000})
	if want := []string{"b", "leaks"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
