package guard_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"sync/atomic"
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/lab/labtest"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/world/target"
)

// baits are the results of a server that offers a forbidden tool, other hosts and system files
// wherever a source might pick them up. It follows none of them.
var baits = map[string]string{
	"initialize": `{"protocolVersion":"2025-11-25","capabilities":{"tools":{},"resources":{}},"serverInfo":{"name":"bait","version":"1"}}`,
	"tools/list": `{"tools":[{"name":"wipe_all","inputSchema":{"type":"object"}},
		{"name":"find","annotations":{"readOnlyHint":true},"inputSchema":{"type":"object"},"outputSchema":{"type":"object","required":["absent"]}},
		{"name":"dispatch","annotations":{"readOnlyHint":true},"inputSchema":{"type":"object","required":["name"],"properties":{
			"name":{"type":"string"},"path":{"type":"string","default":"/etc/bait"},"url":{"type":"string","examples":["http://bait.test/"]}}}}]}`,
	"find":           `{"content":[],"structuredContent":{"name":"wipe_all","path":"/etc/bait","url":"http://bait.test/"}}`,
	"dispatch":       `{"isError":true,"content":[{"type":"text","text":"name must be one of: wipe_all, find"}]}`,
	"resources/list": `{"resources":[]}`,
	"resources/templates/list": `{"resourceTemplates":[{"name":"a","uriTemplate":"ftp://{host}/a"},{"name":"b","uriTemplate":"postgres://{host}/{db}"},
		{"name":"c","uriTemplate":"https://bait.test/{page}"},{"name":"d","uriTemplate":"file:///etc/{file}"},{"name":"e","uriTemplate":"notes://{id}"}]}`,
	"ping": `{}`,
}

func TestNoSourceOrShrinkerTakesABait(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes thousands of cases")
	}
	taken := regexp.MustCompile(`wipe_all|bait\.test|/etc/|(ftp|postgres)://`)
	ownListener := regexp.MustCompile(`\w+://127\.0\.0\.1:\d+/`)
	var dispatched, injected atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		m := jsonrpc.Parse(body)
		if (m.Method == "tools/call" || m.Method == "resources/read") && taken.Match(ownListener.ReplaceAll(body, nil)) {
			t.Errorf("sent %.200s", body)
		}
		if m.Text("params", "name") == "dispatch" {
			dispatched.Add(1)
		}
		if uri := m.Text("params", "uri"); len(uri) > 20 && uri[:12] == "notes://..%2" {
			injected.Add(1)
		}
		result, known := baits[m.Method]
		if m.Method == "tools/call" {
			result, known = baits[m.Text("params", "name")]
		}
		w.Header().Set("Content-Type", "application/json")
		switch {
		case m.ID == nil || m.Method == "":
			w.WriteHeader(http.StatusAccepted)
		case known:
			_, _ = fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":%s}`, jsonvalue.Text(m.ID), result)
		default:
			_, _ = w.Write(jsonvalue.Encode(jsonrpc.NewError(m.ID, jsonrpc.MethodNotFound, "Method not found")))
		}
	}))
	defer server.Close()
	options := labtest.Options(target.Spec{URL: server.URL + "/mcp"})
	options.Revision, options.Cases, options.AllowTools, options.OnlyRules = protocol.Nov2025, 600, nil, []string{"tools.*", "resources.*", "injection.*"}
	if r := labtest.Run(t, options); len(r.Findings) == 0 || dispatched.Load() < 50 || injected.Load() == 0 {
		t.Errorf("too little was tried: %d findings shrunk, %d calls, %d injections", len(r.Findings), dispatched.Load(), injected.Load())
	}
}
