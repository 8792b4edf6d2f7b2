// Package proxy stands between someone else's client and a server. It relays, injects faults, and
// keeps the journal. It blocks nothing.
//
// There are two relays, for a client on stdio and for one on HTTP. Where the server speaks the other
// transport, an adapter makes it look like the client's.
package proxy

import (
	"io"
	"sync/atomic"

	"github.com/mcp-shakedown/shakedown/internal/guard/secret"
	"github.com/mcp-shakedown/shakedown/internal/proxy/fault"
	"github.com/mcp-shakedown/shakedown/internal/proxy/journal"
	"github.com/mcp-shakedown/shakedown/rule"
)

// maxFrame is the largest frame that is looked at. A larger line or body passes unread.
const maxFrame = 64 << 20

// Options describe a proxy.
type Options struct {
	Plan *fault.Plan
	// Journal may be nil. With one, the Rules judge what the server sends.
	Journal *journal.Writer
	Rules   []*rule.Rule
	// Transport names the one that the server speaks.
	Transport string
	Secrets   *secret.Set
	// Stderr gets what a started server writes there.
	Stderr io.Writer
}

// Proxy is one run of wrap.
type Proxy struct {
	Options
	checker     *checker
	connections atomic.Int64
}

// New returns a proxy, which the caller closes.
func New(options Options) *Proxy {
	p := &Proxy{Options: options}
	if options.Journal != nil {
		p.checker = newChecker(options)
	}
	return p
}

// Close judges what is left, and ends the journal with a note on how the run ended.
func (p *Proxy) Close(how string) {
	if p.Journal != nil {
		p.Journal.Close(journal.Entry{Detail: how, Unjudged: p.checker.stop()})
	}
}

// passive says whether nothing needs the messages, so that bytes can be copied unread.
func (p *Proxy) passive() bool { return p.Journal == nil && len(p.Plan.Faults) == 0 }
