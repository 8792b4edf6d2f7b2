package written

import (
	"cmp"
	_ "embed" // for schema.json
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/base/shellwords"
	"github.com/mcp-shakedown/shakedown/internal/base/textfile"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/world/standin"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Schema is the JSON Schema of a test file, for editors.
//
//go:embed schema.json
var Schema string

var (
	fileKeys    = strings.Fields("$schema formatVersion server fixture tests")
	serverKeys  = strings.Fields("command args env cwd url headers transport")
	testKeys    = strings.Fields("name skip skipUnlessEnv timeout steps")
	actionKeys  = strings.Fields("call read get list")
	stepKeys    = append(strings.Fields("args upstream sampling elicitation capture expect"), actionKeys...)
	listMethods = map[string]string{"tools": "tools/list", "resources": "resources/list",
		"templates": "resources/templates/list", "prompts": "prompts/list"}
)

func (r *reader) file(root *node) (tests []*Test) {
	r.keep(root.Get("formatVersion").CheckVersion(FormatVersion))
	r.members(root, "a test file", fileKeys...)
	server, fixture := r.server(root.Get("server")), r.folder(root.Get("fixture"), "fixture")
	for _, n := range r.items(root.Get("tests"), "tests") {
		test := r.test(n)
		test.Server, test.Fixture = server, fixture
		if at := slices.IndexFunc(tests, func(other *Test) bool { return other.Name == test.Name }); at >= 0 {
			r.failf(n, "the test at %s is also named %q; rename one", tests[at].Place, test.Name)
		}
		tests = append(tests, test)
	}
	if len(tests) == 0 {
		r.failf(root, "this file holds no test; list them under tests")
	}
	return tests
}

func (r *reader) server(n *node) *Server {
	if r.members(n, "server", serverKeys...) == nil {
		return nil
	}
	server := r.connection(n)
	server.Dir, server.Command = r.folder(n.Get("cwd"), "cwd"), r.texts(n.Get("command"), "command")
	if line := n.Get("command"); line.Scalar() && n.Get("args").Absent() {
		var err error
		if server.Command, err = shellwords.Split(line.Text); err != nil {
			r.failf(line, "%v", err)
		}
	}
	if len(server.Command) == 0 && server.URL == "" {
		r.failf(n, "server needs a command or a url")
	}
	server.Command = append(server.Command, r.texts(n.Get("args"), "args")...)
	return server
}

func (r *reader) test(n *node) *Test {
	r.members(n, "a test", testKeys...)
	test := &Test{Name: r.needed(n, "name"), File: r.path, Place: n.Place, timeout: r.duration(n.Get("timeout"))}
	test.Skip = r.skipping(n.Get("skip"), n.Get("skipUnlessEnv"))
	known := []string{FixtureVariable}
	for _, item := range r.items(n.Get("steps"), "steps") {
		step := r.step(item)
		for _, name := range variablesIn(jsonvalue.Text(item.Value())) {
			// Other text in braces is left alone, as a tool may take a template.
			if near := textfile.Suggest(name, known); near != "" && !slices.Contains(known, name) {
				r.failf(item, "no earlier step captures {{%s}}; did you mean {{%s}}?", name, near)
			}
		}
		for _, c := range step.captures {
			known = append(known, c.name)
		}
		test.Steps = append(test.Steps, step)
	}
	r.checkExpects(n, test)
	return test
}

func (r *reader) checkExpects(at *node, test *Test) {
	if !slices.ContainsFunc(test.Steps, func(step *Step) bool { return len(step.expects) > 0 }) {
		r.failf(at, "the test %q expects nothing, so it could not fail; give a step an expect", test.Name)
	}
}

func (r *reader) step(n *node) *Step {
	step := &Step{Place: n.Place, policy: scenario.Policy{}}
	r.members(n, "a step", stepKeys...)
	actions := slices.DeleteFunc(slices.Clone(actionKeys), func(key string) bool { return n.Get(key) == nil })
	if len(actions) != 1 {
		r.failf(n, "a step needs exactly one of %s", strings.Join(actionKeys, ", "))
		return step
	}
	subject, arguments := r.needed(n, actions[0]), n.Get("args")
	switch actions[0] {
	case "call":
		step.Method, step.Params = "tools/call", scenario.Object{"name": subject, "arguments": r.object(arguments, "args")}
	case "get":
		step.Method = "prompts/get"
		step.Params = scenario.Object{"name": subject, "arguments": r.textObject(arguments, "args")}
	case "read":
		step.Method, step.Params = "resources/read", scenario.Object{"uri": subject}
	case "list":
		if step.Method = listMethods[subject]; step.Method == "" {
			r.failf(n.Get("list"), "%v", textfile.Unknown("list", subject, strings.Fields("tools resources templates prompts")))
		}
	}
	if arguments != nil && step.Params["arguments"] == nil {
		r.failf(arguments, "%s takes no args", actions[0])
	}
	for _, item := range r.items(n.Get("upstream"), "upstream") {
		answer, err := standin.ReadAnswer(item)
		r.keep(err)
		step.upstream = append(step.upstream, answer)
	}
	r.clientAnswers(step, n.Get("sampling"), n.Get("elicitation"))
	step.captures = r.captures(n.Get("capture"))
	r.expectations(step, n.Get("expect"))
	return step
}

func (r *reader) clientAnswers(step *Step, sampling, elicitation *node) {
	if sampling.Scalar() {
		step.answerSampling(sampling.Text, "", "")
	} else if r.members(sampling, "sampling", "text", "model", "stopReason") != nil {
		step.answerSampling(r.needed(sampling, "text"), r.text(sampling.Get("model"), "model"),
			r.text(sampling.Get("stopReason"), "stopReason"))
	}
	if elicitation.Scalar() {
		r.answerElicitation(step, elicitation, nil)
	} else if r.members(elicitation, "elicitation", "action", "content") != nil {
		r.answerElicitation(step, elicitation.Get("action"), r.object(elicitation.Get("content"), "content"))
	}
}

func (s *Step) answerSampling(text, model, stopReason string) {
	result := scenario.Object{"role": "assistant", "content": scenario.Object{"type": "text", "text": text},
		"model": cmp.Or(model, "mock"), "stopReason": cmp.Or(stopReason, "endTurn")}
	s.policy["sampling/createMessage"] = scenario.Response{Result: jsonvalue.Encode(result)}
}

func (r *reader) answerElicitation(step *Step, action *node, content scenario.Object) {
	name, actions := cmp.Or(r.text(action, "action"), "accept"), []string{"accept", "decline", "cancel"}
	if !slices.Contains(actions, name) {
		r.failf(action, "%v", textfile.Unknown("action", name, actions))
	}
	result := scenario.Object{"action": name}
	if name == "accept" {
		result["content"] = content
	}
	step.policy["elicitation/create"] = scenario.Response{Result: jsonvalue.Encode(result)}
}
