package fuzz

import (
	"encoding/json"
	"slices"

	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/internal/mcp/generate"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

const (
	genericType = "GenericJSONRPCRequest"
	// malformed is the family of what no client may send: a read loop that dies of one usually dies of all.
	malformed = "malformed"
	// maxMutatedTools bounds the tools whose calls get each mutation once.
	maxMutatedTools = 8
)

// seed is a correct message to mutate.
type seed struct {
	method       string
	params       scenario.Object
	notification bool
}

func (m seed) build(s *rule.Session) scenario.Object {
	if m.notification {
		return jsonrpc.NewNotification(m.method, m.params)
	}
	return s.NewRequest(m.method, m.params)
}

func cheapSeed(revision string) seed {
	return seed{method: jsonvalue.String(protocol.FenceRequest(revision, 0), "method")}
}

// seeds lists a correct message for each thing that the server offers.
func seeds(setting extend.Setting) []seed {
	server := setting.Server
	all := []seed{
		{"notifications/cancelled", scenario.Object{"requestId": protocol.Absent + "request"}, true},
		{"notifications/progress", scenario.Object{"progressToken": protocol.Absent + "token", "progress": 1}, true},
		{"notifications/roots/list_changed", nil, true},
		{"logging/setLevel", scenario.Object{"level": "error"}, false},
		{"resources/read", scenario.Object{"uri": "test://" + protocol.Absent + "resource"}, false},
		{"prompts/get", scenario.Object{"name": protocol.Absent + "prompt", "arguments": scenario.Object{}}, false},
		{"tools/call", scenario.Object{"name": protocol.Absent + "tool", "arguments": scenario.Object{}}, false},
	}
	for _, listing := range protocol.Listings {
		all = append(all, seed{method: listing.Method})
	}
	for _, tool := range setting.Tools[:min(len(setting.Tools), maxMutatedTools)] {
		// Without its arguments a tool falls back on its defaults, which may be slow or lie on another host.
		schema := generate.For(toolinfo.InputSchema(tool))
		if minimal := schema.Minimal(); minimal != nil && !slices.ContainsFunc(schema.Slots(minimal), generate.Slot.Pinned) &&
			!slices.ContainsFunc(jsonvalue.Keys(jsonvalue.Object(toolinfo.InputSchema(tool), "properties")), toolinfo.IsTimeParameter) {
			all = append(all, seed{method: "tools/call", params: scenario.Object{"name": toolinfo.Name(tool), "arguments": minimal}})
		}
	}
	return slices.DeleteFunc(all, func(m seed) bool {
		method := protocol.Find(setting.Revision, m.method)
		return method == nil || method.Capability != nil && !server.Declares(method.Capability...)
	})
}

// edit sets or removes one member of a message.
type edit struct {
	path  []string
	value any
}

func (e edit) String() string {
	if e.value == jsonvalue.Remove {
		return "without " + jsonvalue.Pointer(e.path)
	}
	return jsonvalue.Pointer(e.path) + "=" + jsonvalue.Text(e.value)
}

func edits(pointer string, values ...string) (all []edit) {
	for _, value := range values {
		e := edit{jsonvalue.Path(pointer), json.RawMessage(value)}
		if value == "" {
			e.value = jsonvalue.Remove
		}
		all = append(all, e)
	}
	return all
}

var (
	envelopeEdits = slices.Concat(
		edits("/params", `null`, `[]`, `"text"`, `1`, `[1]`),
		edits("/jsonrpc", ``, `"1.0"`, `2`, `null`),
		edits("/method", `null`, `1`, `[]`, `""`),
		edits("/params/_meta", `null`, `[]`, `"text"`),
		edits("/extra", `true`))
	idEdits    = edits("/id", `null`, `true`, `-7.5`, `[]`, `{}`, `-1e3`, `18446744073709551616`, `1e400`)
	wrongTypes = []string{``, `null`, `1`, `"text"`, `[]`, `{}`, `true`}
)

// paramEdits breaks each member of a seed's params in turn, and the params as a whole.
func paramEdits(m seed) []edit {
	all := edits("/params", ``, `{}`)
	for _, key := range jsonvalue.Keys(m.params) {
		for _, e := range edits("/params/"+key, wrongTypes...) {
			if raw, set := e.value.(json.RawMessage); !set || jsonvalue.Type(jsonvalue.MustParse(string(raw))) != jsonvalue.Type(m.params[key]) {
				all = append(all, e)
			}
		}
	}
	if m.params == nil && !m.notification {
		all = append(all, edits("/params/cursor", `null`, `1`, `{}`)...)
	}
	return all
}

func mutation(revision string, m seed, family string, changes ...edit) extend.Case {
	class := m.method + " " + jsonvalue.String(m.params, "name")
	for _, e := range changes {
		class += " " + e.String()
	}
	return extend.Case{Class: class, Family: family, Phase: extend.Aggressive, Type: protocol.Find(revision, m.method).Type, Play: func(s *rule.Session) {
		var message any = m.build(s)
		for _, e := range changes {
			message = jsonvalue.With(message, e.path, e.value)
		}
		s.Send(message)
	}}
}

func generic(class, family string, play func(*rule.Session)) extend.Case {
	return extend.Case{Class: class, Family: family, Phase: extend.Aggressive, Type: genericType, Play: play}
}

var notMessages = []string{`null`, `{}`, `[]`, `1`, `"text"`, `[1]`, `[[]]`, `{"jsonrpc":"2.0"}`,
	`{"jsonrpc":"2.0","id":"shakedown-no-such-request","result":{}}`,
	`{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"Parse error"}}`}

// repeatsLegacy says whether another revision with a handshake came first. One parser reads the params
// of them all, so a small budget is better spent on tools.
func repeatsLegacy(setting extend.Setting) bool {
	first := slices.IndexFunc(setting.Server.Revisions, func(revision string) bool { return !protocol.Modern(revision) })
	return !protocol.Modern(setting.Revision) && first >= 0 && setting.Server.Revisions[first] != setting.Revision
}

func fixedEnvelopes(setting extend.Setting) []extend.Case {
	revision, cheap := setting.Revision, cheapSeed(setting.Revision)
	cases := []extend.Case{generic("not JSON", malformed, func(s *rule.Session) { s.SendRaw([]byte("this is not JSON\n")) })}
	for _, m := range seeds(setting) {
		changes := paramEdits(m)
		if repeatsLegacy(setting) {
			changes = changes[:2]
		}
		for _, e := range changes {
			cases = append(cases, mutation(revision, m, "params of "+m.method, e))
		}
		if m.notification {
			cases = append(cases, mutation(revision, m, "array params", envelopeEdits[1]), mutation(revision, m, malformed, envelopeEdits[0]))
		}
	}
	for _, e := range slices.Concat(envelopeEdits, idEdits) {
		cases = append(cases, mutation(revision, cheap, malformed, e))
	}
	for _, text := range notMessages {
		cases = append(cases, generic(text, malformed, func(s *rule.Session) { s.Send(json.RawMessage(text)) }))
	}
	cases = append(cases, generic("batch", malformed, func(s *rule.Session) { s.Send([]any{cheap.build(s), cheap.build(s)}) }))
	if setting.Server.Declares("tools") {
		for _, c := range []extend.Case{cases[0], mutation(revision, seed{method: "tools/list"}, malformed, envelopeEdits[0])} {
			cases = append(cases, betweenListings(c))
		}
	}
	return cases
}

// betweenListings shows whether a case leaves the server's tools as they were.
func betweenListings(c extend.Case) extend.Case {
	play := c.Play
	c.Play = func(s *rule.Session) {
		s.Request("tools/list", nil)
		play(s)
		s.Request("tools/list", nil)
	}
	return c
}

var envelopes = extend.Generator{
	Name: "jsonrpc-envelope", Description: "requests and notifications with odd ids and missing, null or ill-typed members; batches", Weight: 10,
	Plan: func(setting extend.Setting) extend.Source {
		all := seeds(setting)
		return extend.Source{Fixed: fixedEnvelopes(setting), Draw: func(_ int, c extend.Choices) extend.Case {
			m := generate.Pick(c, all)
			switch c.Intn(8) {
			case 0:
				return mutation(setting.Revision, m, malformed, generate.Pick(c, envelopeEdits))
			case 1:
				return mutation(setting.Revision, m, malformed, generate.Pick(c, paramEdits(m)), generate.Pick(c, idEdits))
			case 2:
				other := generate.Pick(c, all)
				return generic("mixed batch", malformed, func(s *rule.Session) { s.Send([]any{m.build(s), other.build(s)}) })
			}
			return mutation(setting.Revision, m, "params of "+m.method, generate.Pick(c, paramEdits(m)))
		}}
	},
}
