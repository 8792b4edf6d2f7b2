package recorder

import (
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/scenario"
)

const (
	// leastBulky is the length from which a reply counts, and mostBulk what the remembered ids may keep alive of those.
	leastBulky = 16 << 10
	mostBulk   = 4 << 20
)

// bulk holds the remembered exchanges that have a long reply, the oldest first.
type bulk struct {
	replies []bulky
	bytes   int
}

type bulky struct {
	exchange *scenario.Exchange
	bytes    int
}

// noteReply lets go of the oldest long replies. Their ids stay known, as answered.
func (r *Recorder) noteReply(x *scenario.Exchange) {
	if len(x.Reply.Raw) < leastBulky || x.Sent == nil {
		return
	}
	b := &r.bulk
	for b.bytes > 0 && b.bytes+len(x.Reply.Raw) > mostBulk {
		oldest := b.replies[0].exchange
		b.bytes -= b.replies[0].bytes
		b.replies = slices.Delete(b.replies, 0, 1)
		key := jsonrpc.Key(oldest.Sent.ID)
		for _, generation := range []map[string]*scenario.Exchange{r.recent, r.former} {
			if generation[key] == oldest {
				generation[key] = withoutContent(oldest)
			}
		}
	}
	b.replies, b.bytes = append(b.replies, bulky{x, len(x.Reply.Raw)}), b.bytes+len(x.Reply.Raw)
}

// withoutContent copies an exchange, since the trace that holds it may not be judged yet.
func withoutContent(x *scenario.Exchange) *scenario.Exchange {
	outcome := "result"
	if x.Reply.IsError() {
		outcome = "error"
	}
	light := *x
	light.Reply = jsonrpc.Parse(jsonvalue.Encode(scenario.Object{"jsonrpc": "2.0", "id": x.Reply.ID, outcome: scenario.Object{}}))
	light.Reply.Order, light.Reply.Answers = x.Reply.Order, &light
	return &light
}
