//go:build linux

package verdicts

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
)

const (
	stateless = "2026-07-28"
	usual     = "2025-11-25"
)

// script is a small server that answers ordinary traffic correctly, but for what its fields change.
type script struct {
	// revisions are those that it agrees to; by default the usual one. tools are the members of a JSON array.
	revisions []string
	tools     string
	// capabilities are declared beside tools, as members that each end in a comma.
	capabilities string
	// on takes over methods. A handler returns the result, or "" if there is none to send.
	on map[string]handler
	// frame takes over whole lines. It says whether it did.
	frame func(line []byte, send func(string)) bool
	// listen takes the place of reading lines from stdin.
	listen func(s *script, args []string)
	// broadcast is set by a broadcaster.
	broadcast func(string)
}

type handler = func(*request) string

// request is any message from the client.
type request struct {
	ID     json.RawMessage
	Method any
	Params struct {
		Name, ProtocolVersion string
		Arguments             map[string]any
		Capabilities          map[string]any
		RequestID             json.RawMessage
		Meta                  struct{ ProgressToken json.RawMessage } `json:"_meta"`
	}
	script *script
	send   func(string)
}

func (r *request) result(object string) {
	if slices.Contains(r.script.revisions, stateless) {
		object = strings.Replace(`{"resultType":"complete","ttlMs":0,"cacheScope":"private",`+object[1:], ",}", "}", 1)
	}
	r.send(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s}`, r.ID, object))
}

func (r *request) fail(code int) string {
	r.send(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":"No"}}`, cmp.Or(string(r.ID), "null"), code))
	return ""
}

func (r *request) notify(method, params string) {
	r.send(fmt.Sprintf(`{"jsonrpc":"2.0","method":"notifications/%s","params":{%s}}`, method, params))
}

// sample asks the client's model, and does not wait for its answer.
func (r *request) sample() {
	const params = `{"messages":[],"maxTokens":1}`
	r.send(fmt.Sprintf(`{"jsonrpc":"2.0","id":%q,"method":"sampling/createMessage","params":%s}`, rand.Text(), params))
}

func (r *request) progress(step int) {
	if token := r.Params.Meta.ProgressToken; token != nil {
		r.notify("progress", fmt.Sprintf(`"progressToken":%s,"progress":%d`, token, step))
	}
}

func (s *script) receive(line []byte, send func(string)) {
	if s.frame != nil && s.frame(line, send) {
		return
	}
	s.handle(line, send)
}

func (s *script) handle(line []byte, send func(string)) {
	r := &request{script: s, send: send}
	_ = json.Unmarshal(line, r) // what does not fit stays empty
	method, named := r.Method.(string)
	own := s.on[method]
	switch {
	case !json.Valid(line):
		r.fail(-32700)
	case r.Method == nil && bytes.HasPrefix(line, []byte("{")): // a response
	case !named:
		r.fail(-32600)
	case r.ID == nil && own != nil && strings.HasPrefix(method, "notifications/"):
		own(r)
	case r.ID == nil:
	case method == "tools/call" && !strings.Contains(s.tools, fmt.Sprintf(`{"name":%q`, r.Params.Name)):
		r.fail(-32602)
	default:
		if own == nil {
			own = s.standard
		}
		if result := own(r); result != "" {
			r.result(result)
		}
	}
}

func (s *script) standard(r *request) string {
	revisions := append(slices.Clone(s.revisions), usual)
	capabilities := `"capabilities":{` + s.capabilities + `"tools":{"listChanged":true}}`
	if revisions[0] == stateless && r.Method == "server/discover" {
		return `{"supportedVersions":["` + stateless + `"],` + capabilities + `}`
	}
	switch r.Method {
	case "initialize":
		agreed := revisions[max(0, slices.Index(s.revisions, r.Params.ProtocolVersion))]
		return fmt.Sprintf(`{"protocolVersion":%q,%s,"serverInfo":{"name":"scripted","version":"1"}}`, agreed, capabilities)
	case "ping":
		return `{}`
	case "tools/list":
		return `{"tools":[` + s.tools + `]}`
	case "tools/call":
		return text("Fine")
	}
	return r.fail(-32601)
}

// tool is a read-only tool that requires all of its arguments. More members each start with a comma.
func tool(name, properties, more string) string {
	var arguments map[string]any
	_ = json.Unmarshal([]byte("{"+properties+"}"), &arguments)
	required := []string{}
	for name := range arguments {
		required = append(required, name)
	}
	slices.Sort(required)
	return fmt.Sprintf(`{"name":%q,"description":"A tool.","annotations":{"readOnlyHint":true},`+
		`"inputSchema":{"type":"object","properties":{%s},"required":%s}%s}`,
		name, properties, must(json.Marshal(required)), more)
}

func manyTools(count int, more string) string {
	var tools []string
	for i := range count {
		tools = append(tools, tool(fmt.Sprint("tool", i), `"word":{"type":"string"}`, more))
	}
	return strings.Join(tools, ",")
}

func text(words string) string {
	return fmt.Sprintf(`{"content":[{"type":"text","text":%s}]}`, must(json.Marshal(words)))
}

func calls(handle handler) map[string]handler { return map[string]handler{"tools/call": handle} }

func always(result string) handler { return func(*request) string { return result } }

// note leaves a line for the test, in the file "notes" of its home.
func note(words ...any) {
	file := must(os.OpenFile(os.Getenv("HOME")+"/notes", os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644))
	must(fmt.Fprintln(file, words...))
	_ = file.Close()
}
