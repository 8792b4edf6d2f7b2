//go:build linux

package e2e

import (
	"bufio"
	"cmp"
	"fmt"
	"os"
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/play/rig"
	"github.com/mcp-shakedown/shakedown/internal/world/target"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// serveEitherEra lets the first message after server/discover decide the era of the whole connection.
func serveEitherEra() {
	const modernResult = `{"resultType":"complete","supportedVersions":["2026-07-28"],"capabilities":{"tools":{}},"tools":[],"ttlMs":0,"cacheScope":"public"}`
	result := ""
	for input := bufio.NewReader(os.Stdin); ; {
		line, err := input.ReadBytes('\n')
		if err != nil {
			return
		}
		m := jsonrpc.Parse(line)
		switch {
		case result != "" || m.Method == "" || m.Method == "server/discover":
		case m.Has("params", "_meta", protocol.MetaProtocolVersion):
			result = modernResult
		default:
			result = `{"tools":[]}`
		}
		if m.HasID {
			fmt.Printf(`{"jsonrpc":"2.0","id":%s,"result":%s}`+"\n", jsonvalue.Text(m.ID), cmp.Or(result, modernResult))
		}
	}
}

func TestAServerOfBothErasIsNotPushedIntoTheOlderOne(t *testing.T) {
	r, err := rig.Open(rig.Options{Target: target.Spec{Command: []string{os.Args[0], "either-era"}}})
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	p := r.Player(t.Context())
	defer p.Stop()
	p.Begin(protocol.Jul2026, &scenario.Server{Revision: protocol.Jul2026})
	s := rule.NewSession(p)
	s.Send(scenario.Object{"jsonrpc": "2.0", "id": "without a revision", "method": "tools/list"})
	if x := s.Request("tools/list", nil); x.Result()["resultType"] == nil {
		t.Errorf("the next request got an older revision's answer: %s", rule.Evidence(x))
	}
}
