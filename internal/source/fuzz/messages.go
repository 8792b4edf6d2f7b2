package fuzz

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/internal/mcp/generate"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

const (
	protocolTypes   = "protocol-types"
	samplingMessage = "SamplingMessage"
)

// messageType is one kind of message. Its method is nil for the generic request.
type messageType struct {
	name   string
	method *protocol.Method
	params func() *generate.Schema
}

// typesOf lists the messages of a revision, those that only a server should send included.
var typesOf = func() map[string]func() []messageType {
	byRevision := map[string]func() []messageType{}
	for _, revision := range protocol.Revisions {
		byRevision[revision] = sync.OnceValue(func() []messageType { return listTypes(revision) })
	}
	return byRevision
}()

func listTypes(revision string) (all []messageType) {
	for _, method := range protocol.Methods {
		if !method.In(revision) {
			continue
		}
		params := sync.OnceValue(func() *generate.Schema {
			document := method.Params.JSONSchema(revision)
			// The session writes _meta, and the others would start a task or resume a request.
			for _, name := range []string{"_meta", "task", "requestState", "inputResponses", "cursor"} {
				delete(jsonvalue.Object(document, "properties"), name)
				if required := jsonvalue.Array(document, "required"); required != nil {
					document["required"] = slices.DeleteFunc(required, func(other any) bool { return other == name })
				}
			}
			return generate.For(document)
		})
		all = append(all, messageType{method.Type, method, params})
		if method.Name == sampling {
			all = append(all, messageType{samplingMessage, method, params})
		}
	}
	return append(all, messageType{name: genericType})
}

// opensConnection says whether a message belongs to the handshake, so that it costs a new connection.
func (m messageType) opensConnection() bool {
	return m.method != nil && (m.method.Name == "initialize" || m.method.Name == "notifications/initialized")
}

func messages(selection Selection) extend.Generator {
	return extend.Generator{
		Name: protocolTypes, Description: "every message of the protocol, with valid and with hostile params; a handshake out of order", Weight: 15,
		Plan: func(setting extend.Setting) (source extend.Source) {
			types := selection.types(setting.Revision)
			if !selection.exact() && selection.Type == "" {
				types = weighted(types, setting.Server)
				// How a server takes these hardly depends on the revision, and each costs a start.
				if first := setting.Server.Revisions; selection.Phase != extend.Realistic && selection.Mode <= Protocol &&
					!protocol.Modern(setting.Revision) && (len(first) == 0 || first[0] == setting.Revision) {
					source.Fixed = []extend.Case{outOfOrder(setting.Revision), hostileRoots()}
				}
			}
			phases := selection.phases()
			if selection.exact() {
				source.MaxDraws = len(types) * selection.RunsPerType * len(phases)
			}
			if len(types) > 0 {
				source.Draw = func(n int, c extend.Choices) extend.Case {
					return types[n%len(types)].draw(setting.Server, phases[n/len(types)%len(phases)], c)
				}
			}
			return source
		},
	}
}

// weighted leaves out what costs a connection, and repeats what reaches the server's own handlers.
func weighted(types []messageType, server *scenario.Server) []messageType {
	types = slices.DeleteFunc(slices.Clone(types), func(m messageType) bool { return m.opensConnection() || m.name == samplingMessage })
	for _, m := range types {
		if m.method != nil && m.method.Capability != nil && server.Declares(m.method.Capability...) &&
			slices.Contains([]string{"resources/read", "prompts/get", "completion/complete"}, m.method.Name) {
			types = append(types, m, m, m, m, m, m)
		}
	}
	return types
}

func (m messageType) draw(server *scenario.Server, phase extend.Phase, c extend.Choices) extend.Case {
	played := extend.Case{Class: m.name + "/" + string(phase), Family: m.name, Phase: phase, Type: m.name}
	if m.method == nil {
		played.Play = genericRequest(server.Revision, phase, c)
		return played
	}
	params, raw := m.validParams(server, c), false
	if phase == extend.Aggressive && (c.Intn(2) == 0 || !m.spoil(server, params, c)) {
		slots := slices.DeleteFunc(m.params().Slots(params), func(slot generate.Slot) bool { return slot.Name == "name" && m.method.Name == "tools/call" })
		if slot, attack, found := drawAttack(slots, true, c); found {
			params, raw = jsonvalue.Object(jsonvalue.With(params, slot.Path, attack.Value)), needsBytes(attack)
			played.Class = m.name + "/" + attack.Kind
		}
	}
	played.Play = func(s *rule.Session) { m.play(s, params, raw, phase) }
	return played
}

func (m messageType) play(s *rule.Session, params scenario.Object, raw bool, phase extend.Phase) {
	name := m.method.Name
	if m.opensConnection() {
		if s.Fresh(); name != "initialize" {
			s.Request("initialize", protocol.InitializeParams(s.Revision(), scenario.Object{}))
		}
	}
	switch {
	case raw && m.method.Result == nil:
		sendAsBytes(s, jsonrpc.NewNotification(name, params))
	case m.method.Result == nil:
		s.Notify(name, params)
	case name == "subscriptions/listen":
		listening := s.Request(name, params, rule.NoWait)
		s.Fence()
		cancel(s, listening)
	case raw:
		sendAsBytes(s, s.NewRequest(name, params))
	case strings.HasSuffix(name, "/list") && phase == extend.Realistic:
		if page := s.Request(name, params); jsonvalue.String(page.Result(), "nextCursor") != "" {
			s.Request(name, scenario.Object{"cursor": s.Ref(page, "/result/nextCursor", "")})
		}
	default:
		if x := s.Complete(name, params); name == "resources/subscribe" && x.Result() != nil {
			s.Request("resources/unsubscribe", scenario.Object{"uri": params["uri"]})
		}
	}
}

// validParams fit the method's shape, and name what the server offers.
func (m messageType) validParams(server *scenario.Server, c extend.Choices) scenario.Object {
	params := scenario.Object{}
	maps.Copy(params, jsonvalue.Object(m.params().Draw(c)))
	// Made-up ids must never meet those of requests or tasks that are under way.
	for _, name := range []string{"requestId", "progressToken", "taskId"} {
		if _, present := params[name]; present {
			params[name] = protocol.Absent + generate.FileName(c)
		}
	}
	if params["uri"] != nil {
		params["uri"] = knownURI(server, c)
	}
	switch m.method.Name {
	case "initialize":
		params["protocolVersion"] = server.Revision
		params["capabilities"] = jsonvalue.With(params["capabilities"], []string{"roots"}, jsonvalue.Remove)
	case "tools/call":
		params["name"] = protocol.Absent + "tool"
	case "tasks/update":
		params["inputResponses"] = scenario.Object{}
	case "prompts/get":
		params["name"] = protocol.Absent + "prompt"
		if len(server.Prompts) > 0 {
			prompt := generate.Pick(c, server.Prompts)
			params["name"], params["arguments"] = prompt["name"], promptArguments(prompt, c)
		}
	case "completion/complete":
		completionOf(server, params, c)
	}
	return params
}

func completionOf(server *scenario.Server, params scenario.Object, c extend.Choices) {
	params["ref"] = scenario.Object{"type": "ref/prompt", "name": protocol.Absent + "prompt"}
	var names []string
	if len(server.Templates) > 0 && (len(server.Prompts) == 0 || c.Intn(2) == 1) {
		template := jsonvalue.String(generate.Pick(c, server.Templates), "uriTemplate")
		params["ref"] = scenario.Object{"type": "ref/resource", "uri": template}
		for _, expression := range templateExpression.FindAllStringSubmatch(template, 8) {
			names = append(names, variablesOf(expression[2])...)
		}
	} else if len(server.Prompts) > 0 {
		prompt := generate.Pick(c, server.Prompts)
		params["ref"] = scenario.Object{"type": "ref/prompt", "name": prompt["name"]}
		for _, argument := range jsonvalue.Array(prompt, "arguments") {
			names = append(names, jsonvalue.String(argument, "name"))
		}
	}
	if names != nil {
		name := generate.Pick(c, names)
		params["argument"] = scenario.Object{"name": name, "value": generate.Pick(c, []string{"", "a", "S", "1", textFor(name, "", c)})}
	}
}

var (
	badVersions     = []any{"", "1.0", "1999-01-01", "9999-12-31", "2025-11-25 ", "latest\x00", 20251125, nil}
	badCapabilities = []string{`null`, `[]`, `"all"`, `{"sampling":true}`, `{"experimental":{"a":null}}`, `{"elicitation":{"form":1}}`}
)

// spoil changes params in a way that is particular to the method, and says whether there is one.
func (m messageType) spoil(server *scenario.Server, params scenario.Object, c extend.Choices) bool {
	version, capabilities := generate.Pick(c, badVersions), json.RawMessage(generate.Pick(c, badCapabilities))
	switch name := m.method.Name; {
	case protocol.Modern(server.Revision) && m.method.Result != nil && (name == "server/discover" || c.Intn(8) == 7):
		params["_meta"] = generate.Pick(c, []scenario.Object{{protocol.MetaProtocolVersion: version},
			{protocol.MetaClientCapabilities: capabilities}, {protocol.MetaLogLevel: "loud"}})
	case name == "initialize" && c.Intn(2) == 0:
		params["protocolVersion"] = version
	case name == "initialize":
		params["capabilities"] = capabilities
	case params["uri"] != nil:
		params["uri"] = hostileURI(server, c)
	case strings.HasSuffix(name, "/list"):
		params["cursor"] = generate.Pick(c, []any{generate.HostileText(c), "", "0", "-1", "99999999999999999999", "e30=", "LTE=", strings.Repeat("A", 5000)})
	case name == "notifications/progress":
		params[generate.Pick(c, []string{"progress", "total"})] = json.Number(generate.Pick(c, []string{"-1", "0", "1e308", "-0.5"}))
	case name == "notifications/cancelled":
		params["requestId"] = generate.Pick(c, []any{-1, "", json.Number("9007199254740993"), json.Number("1.5"), generate.HostileText(c)})
	case name == "logging/setLevel":
		params["level"] = generate.Pick(c, []string{"", "DEBUG", "warn", "trace", generate.HostileText(c)})
	case name == "tools/call":
		params["name"] = protocol.Absent + generate.HostileText(c)
	case name == "ping":
		params["_meta"] = scenario.Object{"progressToken": generate.Pick(c, []any{nil, []any{}, generate.HostileText(c)})}
	default:
		return false
	}
	return true
}

func genericRequest(revision string, phase extend.Phase, c extend.Choices) func(*rule.Session) {
	if phase == extend.Aggressive {
		return mutation(revision, cheapSeed(revision), malformed, generate.Pick(c, slices.Concat(envelopeEdits, idEdits))).Play
	}
	id := generate.FileName(c)
	return func(s *rule.Session) { s.Send(jsonvalue.With(cheapSeed(revision).build(s), []string{"id"}, id)) }
}

// outOfOrder takes one connection through the handshake in every wrong order.
func outOfOrder(revision string) extend.Case {
	return extend.Case{Class: "handshake out of order", Phase: extend.Aggressive, Type: "InitializeRequest", Play: func(s *rule.Session) {
		params := protocol.InitializeParams(revision, scenario.Object{})
		s.Fresh()
		s.Notify("notifications/initialized", nil, rule.NoWait)
		s.Request("tools/list", nil, rule.NoWait)
		s.Request("initialize", params)
		s.Request("tools/list", nil)
		s.Notify("notifications/initialized", nil)
		s.Notify("notifications/initialized", nil)
		s.Request("initialize", params)
		s.Fence()
	}}
}
