package written

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/base/textfile"
	"github.com/mcp-shakedown/shakedown/scenario"
)

var (
	foreignBlocks = strings.Fields(`assert assert_resources assert_prompts assert_completion assert_sampling
		assert_logging assert_notifications`)
	foreignKeys = append(strings.Fields("name server setup timeout skip skip_unless_env"), foreignBlocks...)
	// unsupported holds mcp-assert's keys that have no meaning here, each with the way out.
	unsupported = map[string]string{
		"trajectory": "it judges an agent and not a server; move this file out of the folder",
		"docker":     "use --all-tools for a fresh, confined server, or make docker run the command",
		"roots":      "a test may not hand a server folders; pass them on its command line",
	}
)

// isForeign says whether a file is one of mcp-assert's, which hold one test each.
func isForeign(root *node) bool {
	has := func(key string) bool { return root.Get(key) != nil }
	return !has("tests") && !has("formatVersion") && (slices.ContainsFunc(foreignBlocks, has) ||
		has("setup") || has("trajectory") || has("name") && has("server"))
}

// foreignMembers is members, with a reason for each key that is left out on purpose.
func (r *reader) foreignMembers(n *node, what string, keys ...string) []textfile.Member {
	for _, m := range r.members(n, what) {
		if reason := unsupported[m.Key]; reason != "" {
			r.failf(&node{Place: m.Place}, "mcp-assert's %s is not supported: %s", m.Key, reason)
		}
	}
	return r.members(n, what, keys...)
}

func (r *reader) foreignTest(root *node) *Test {
	r.foreignMembers(root, "an assertion", foreignKeys...)
	test := &Test{
		Name:    cmp.Or(r.text(root.Get("name"), "name"), filepath.Base(r.path)),
		File:    r.path,
		Place:   root.Place,
		Server:  r.foreignServer(root.Get("server")),
		Skip:    r.skipping(root.Get("skip"), root.Get("skip_unless_env")),
		timeout: r.duration(root.Get("timeout")),
	}
	// mcp-assert's servers inherit all variables. Ours get the one that the test is said to need.
	if name := root.Get("skip_unless_env"); name.Scalar() && test.Server != nil && test.Server.Env[name.Text] == "" {
		test.Server.Env[name.Text] = "${" + name.Text + "}"
	}
	if info, err := os.Stat(filepath.Join(filepath.Dir(r.path), "fixtures")); err == nil && info.IsDir() {
		test.Fixture = filepath.Join(filepath.Dir(r.path), "fixtures")
	}
	for _, item := range r.items(root.Get("setup"), "setup") {
		step := r.foreignCall(item, "capture")
		step.captures = r.captures(item.Get("capture"))
		test.Steps = append(test.Steps, step)
	}
	blocks := slices.DeleteFunc(slices.Clone(foreignBlocks), func(key string) bool { return root.Get(key).Absent() })
	if len(blocks) != 1 {
		r.failf(root, "an assertion needs exactly one of %s", strings.Join(foreignBlocks, ", "))
		return test
	}
	test.Steps = append(test.Steps, r.foreignBlock(blocks[0], root.Get(blocks[0]))...)
	for _, step := range test.Steps {
		r.foreignAnswers(step, root.Get("server", "client_capabilities"))
	}
	if test.Skip == "" {
		r.checkExpects(root, test)
	}
	return test
}

func (r *reader) foreignServer(n *node) *Server {
	keys := strings.Fields("command args env transport url headers client_capabilities")
	if r.foreignMembers(n, "server", keys...) == nil {
		return nil
	}
	server := r.connection(n)
	command := r.text(n.Get("command"), "command")
	switch {
	case server.Transport == "sse" || server.Transport == "http":
	case command == "":
		return nil
	default:
		server.URL, server.Command = "", append([]string{command}, r.texts(n.Get("args"), "args")...)
	}
	return server
}

func (r *reader) foreignAnswers(step *Step, n *node) {
	r.foreignMembers(n, "client_capabilities", "sampling", "elicitation")
	if sampling := n.Get("sampling"); r.members(sampling, "sampling", "text", "model", "stop_reason") != nil {
		step.answerSampling(r.text(sampling.Get("text"), "text"), r.text(sampling.Get("model"), "model"),
			r.text(sampling.Get("stop_reason"), "stop_reason"))
	}
	if elicitation := n.Get("elicitation"); r.members(elicitation, "elicitation") != nil {
		content := r.object(cmp.Or(elicitation.Get("content"), elicitation), "content")
		if elicitation.Get("content") == nil {
			delete(content, "action")
		}
		r.answerElicitation(step, elicitation.Get("action"), content)
	}
}

func foreignStep(at *node, method string, params scenario.Object) *Step {
	return &Step{Place: at.Place, Method: method, Params: params, policy: scenario.Policy{}, foreign: true}
}

func (r *reader) foreignCall(n *node, moreKeys ...string) *Step {
	r.members(n, "a call", append(moreKeys, "tool", "args")...)
	params := scenario.Object{"name": r.needed(n, "tool"), "arguments": r.object(n.Get("args"), "args")}
	return foreignStep(n, "tools/call", params)
}

func (r *reader) foreignBlock(key string, n *node) []*Step {
	var step *Step
	switch key {
	case "assert":
		step = r.foreignCall(n, "expect", "capture_progress")
	case "assert_sampling":
		step = r.foreignCall(n, "expect", "mock_text", "mock_model")
		step.answerSampling(r.text(n.Get("mock_text"), "mock_text"), r.text(n.Get("mock_model"), "mock_model"), "")
	case "assert_prompts":
		r.members(n, key, "list", "get", "expect")
		if step = r.foreignList(n, "prompts/list"); step == nil {
			get := cmp.Or(n.Get("get"), n)
			r.members(n.Get("get"), "get", "name", "arguments")
			arguments := r.textObject(get.Get("arguments"), "arguments")
			step = foreignStep(n, "prompts/get", scenario.Object{"name": r.needed(get, "name"), "arguments": arguments})
		}
	case "assert_completion":
		step = r.foreignCompletion(n)
	case "assert_resources":
		return r.foreignResources(n)
	case "assert_logging":
		step = foreignStep(n, "ping", nil)
		if r.members(n, key, "set_level", "tool", "args", "expect"); n.Get("tool") != nil {
			step = r.foreignCall(n, "set_level", "expect")
		}
		step.logLevel = r.needed(n, "set_level")
		r.foreignNotifications(step, n.Get("expect"), "min_messages", "contains_level", "contains_data")
		return []*Step{step}
	default:
		step = r.foreignCall(n, "expect")
		keys := strings.Fields("min_count max_count methods not_methods contains_data not_contains_data")
		r.foreignNotifications(step, n.Get("expect"), keys...)
		return []*Step{step}
	}
	r.foreignExpectations(step, n.Get("expect"))
	return []*Step{step}
}

func (r *reader) foreignList(n *node, method string) *Step {
	list := n.Get("list")
	if list == nil {
		return nil
	}
	r.members(list, "list", "cursor")
	return foreignStep(n, method, r.textObject(list, "list"))
}

func (r *reader) foreignCompletion(n *node) *Step {
	r.members(n, "assert_completion", "ref", "argument", "expect")
	r.members(n.Get("ref"), "ref", "type", "name")
	r.members(n.Get("argument"), "argument", "name", "value")
	ref, argument := r.textObject(n.Get("ref"), "ref"), r.textObject(n.Get("argument"), "argument")
	if ref["type"] == "ref/resource" {
		ref = scenario.Object{"type": ref["type"], "uri": ref["name"]}
	}
	argument["value"] = r.text(n.Get("argument", "value"), "value")
	return foreignStep(n, "completion/complete", scenario.Object{"ref": ref, "argument": argument})
}

func (r *reader) foreignResources(n *node) (steps []*Step) {
	r.members(n, "assert_resources", "list", "read", "expect", "subscribe", "unsubscribe", "expect_notification")
	on := func(key string) *Step {
		return foreignStep(n, "resources/"+key, scenario.Object{"uri": r.needed(n, key)})
	}
	if n.Get("subscribe") != nil {
		steps = append(steps, on("subscribe"))
	}
	step := r.foreignList(n, "resources/list")
	if step == nil {
		step = on("read")
	}
	r.foreignExpectations(step, n.Get("expect"))
	if wanted := n.Get("expect_notification"); r.truth(wanted, "expect_notification") {
		step.listens = true
		step.expect(expectNotification, wanted.Place, counted("notifications/resources/updated", 1))
	}
	steps = append(steps, step)
	if n.Get("unsubscribe") != nil {
		steps = append(steps, on("unsubscribe"))
	}
	return steps
}
