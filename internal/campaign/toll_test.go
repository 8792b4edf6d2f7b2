package campaign

import (
	"testing"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/jsonrpc"
	"github.com/mcp-shakedown/shakedown/scenario"
)

func TestOnlyAToolThatIsAlwaysSlowLosesItsTurns(t *testing.T) {
	var paid toll
	call := func(tool string, took time.Duration) {
		x := &scenario.Exchange{Tool: tool, SentAt: time.Now().Add(-took), Reply: jsonrpc.Parse([]byte(`{"id":1,"result":{}}`))}
		paid.clock(tool, &scenario.Trace{Exchanges: []*scenario.Exchange{x}})
	}
	call("slow", time.Hour)
	call("at times", -time.Hour)
	call("at times", time.Hour)
	if !paid.tooSlow("slow", time.Hour) || paid.tooSlow("slow", 20*time.Hour) || paid.tooSlow("at times", time.Hour) {
		t.Errorf("waited: %v", paid.waited)
	}
}
