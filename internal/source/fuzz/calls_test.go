package fuzz

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/internal/mcp/generate"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// followed returns what a step's references stand for, given that every reply is the parrot's.
func (p *parrot) followed(x *scenario.Exchange) (values []string) {
	for _, ref := range x.Step.Refs {
		text := strings.Trim(jsonvalue.Text(p.reply.Get(jsonvalue.Path(ref.Pointer)...)), `"`)
		if ref.Pattern != "" {
			text = regexp.MustCompile(ref.Pattern).FindStringSubmatch(p.reply.Text(jsonvalue.Path(ref.Pointer)...))[1]
		}
		values = append(values, text)
	}
	return values
}

func TestIDsAreHarvestedHoweverTheyAreTold(t *testing.T) {
	const uuid = "0b9f6c1e-52d7-4a31-8c55-7e1d2f3a4b5c"
	for result, want := range map[string]string{
		`{"content":[],"structuredContent":{"ticket":{"id":"T-9"}}}`: "T-9",
		says(`{"ticketId": "k7", "open": true}`):                     "k7",
		says("Created ticket #12"):                                   "12",
		says("Saved.\nID: xq"):                                       "xq",
		says("It is now known as " + uuid + "."):                     uuid,
	} {
		p, reached := newParrot(ticketTools, result), false
		p.hear = func(x *scenario.Exchange) {
			reached = reached || x.Tool == "get_ticket" && slices.Contains(p.followed(x), want)
		}
		if p.run(toolCalls(Selection{}), 200); !reached {
			t.Errorf("get_ticket never got %s from %s", want, result)
		}
	}
}

func TestNothingSentLeadsAwayFromTheRun(t *testing.T) {
	const secret = "sk-4f9a8b7c6d5e"
	p := newParrot(`[
		{"name":"fetch","annotations":{"readOnlyHint":true},"inputSchema":{"type":"object","properties":{
			"url":{"type":"string","default":"https://example.com/a","examples":["http://example.org"]},"host":{"type":"string"},"session_id":{"type":"string"}}}},
		{"name":"read_file","annotations":{"readOnlyHint":true},"inputSchema":{"type":"object","required":["path"],"properties":{
			"path":{"type":"string","description":"Such as '/etc/hosts'"}}}},
		{"name":"delete_item","inputSchema":{"type":"object","required":["path"],"properties":{"path":{"type":"string"},"item_id":{"type":"string"}}}}]`,
		`{"content":[{"type":"text","text":"See https://example.com/b and /etc/hosts"}],"structuredContent":{
			"url":"https://example.com/c","path":"/etc/hosts","session_id":"`+secret+`","item_id":"of-the-user","file":"/srv/data/theirs.txt"}}`)
	p.trace.Credentials = []string{secret}
	p.setting.Server.Templates = []scenario.Object{{"uriTemplate": "https://{host}/a"}, {"uriTemplate": "file:///{path}"}}
	p.setting.Examples = map[string][]scenario.Object{"fetch": {{"url": "https://example.com/d"}}}
	linked := 0
	p.hear = func(x *scenario.Exchange) {
		sent := string(x.Sent.Raw) + strings.Join(p.followed(x), " ")
		if linked += len(x.Step.Refs); strings.Contains(sent, "example.") || strings.Contains(sent, "/etc") || strings.Contains(sent, secret) {
			t.Fatalf("sent %s", sent)
		}
		if x.Tool == "fetch" && !strings.Contains(sent, "‹listener›") {
			t.Fatalf("the default host would be used by %s", sent)
		}
		path := x.Sent.Text("params", "arguments", "path")
		if x.Tool == "delete_item" && path != "" && !strings.Contains(path, generate.OwnPrefix) &&
			!slices.ContainsFunc(x.Step.Refs, func(ref scenario.Reference) bool { return strings.HasPrefix(ref.Pointer, "/request") }) {
			t.Fatalf("a file of the user's could be deleted by %s", sent)
		}
	}
	for _, generator := range []extend.Generator{toolCalls(Selection{}), messages(Selection{}), envelopes} {
		p.run(generator, 2000)
	}
	if linked == 0 {
		t.Error("nothing was harvested, so nothing was shown")
	}
}

func TestARefusalGivesOnlyTheFolderThatItCallsAllowed(t *testing.T) {
	for refusal, taken := range map[string]bool{
		"Path 'x' is outside the allowed repository '/srv/data'": true,
		"The path must be within /srv/data":                      true,
		"You are not allowed to read /srv/data":                  false,
		"Disallowed directory: /srv/data":                        false,
		"TypeError at open (/srv/data:41)":                       false,
	} {
		p := newParrot(`[{"name":"status","annotations":{"readOnlyHint":true},"inputSchema":{"type":"object","required":["path"],"properties":{"path":{"type":"string"}}}}]`,
			`{"isError":true,`+says(refusal)[1:])
		sent := false
		p.hear = func(x *scenario.Exchange) { sent = sent || slices.Contains(p.followed(x), "/srv/data") }
		if p.run(toolCalls(Selection{}), 100); sent != taken {
			t.Errorf("after %q the folder was sent: %v", refusal, sent)
		}
	}
}

func TestAFolderNamedLikeOurFilesIsStillHarvested(t *testing.T) {
	for path, taken := range map[string]bool{"/srv/shakedown-trial/data": true, "/srv/data/shakedown-a0.txt": false} {
		p := newParrot(`[{"name":"status","annotations":{"readOnlyHint":true},"inputSchema":{"type":"object","required":["path"],"properties":{"path":{"type":"string"}}}}]`,
			says("Allowed directories:\n"+path))
		sent := false
		p.hear = func(x *scenario.Exchange) { sent = sent || slices.Contains(p.followed(x), path) }
		if p.run(toolCalls(Selection{}), 200); sent != taken {
			t.Errorf("%s was sent: %v", path, sent)
		}
	}
}

func TestAnExtensionThatARefusalNamesIsTried(t *testing.T) {
	for refusal, tried := range map[string]bool{
		"The name must end in .xlsx":                true,
		"Path must be absolute, e.g. '/a/q1.xlsx'.": true,
		"Cannot load the template book.xlsx":        false,
	} {
		p := newParrot(`[{"name":"create","inputSchema":{"type":"object","required":["path"],"properties":{"path":{"type":"string"}}}}]`,
			`{"isError":true,`+says(refusal)[1:])
		sent := false
		p.hear = func(x *scenario.Exchange) {
			name := x.Sent.Text("params", "arguments", "path")
			sent = sent || strings.HasSuffix(name, ".xlsx") && generate.OwnNameAt(name) >= 0 && strings.HasPrefix(name, "‹roots›/")
		}
		if p.run(toolCalls(Selection{Phase: extend.Realistic}), 100); sent != tried {
			t.Errorf("after %q a file of that kind was named: %v", refusal, sent)
		}
	}
}

func TestExamplesComeFirstAndTheirValuesReachOtherTools(t *testing.T) {
	p := newParrot(`[{"name":"a","annotations":{"readOnlyHint":true},"inputSchema":{"type":"object","required":["project"],"properties":{"project":{"type":"string"}}}},
		{"name":"b","annotations":{"readOnlyHint":true},"inputSchema":{"type":"object","required":["project"],"properties":{"project":{"type":"string"}}}}]`, says("Fine"))
	p.setting.Examples = map[string][]scenario.Object{"a": {{"project": "apollo"}}}
	var calls []string
	p.hear = func(x *scenario.Exchange) {
		calls = append(calls, x.Tool+" "+x.Sent.Text("params", "arguments", "project"))
	}
	if p.run(toolCalls(Selection{}), 300); calls[2] != "a apollo" || !slices.Contains(calls, "b apollo") {
		t.Errorf("the calls were %q", calls)
	}
}

func TestCorpusIsPlayedAgainUnlessItIsUnsafe(t *testing.T) {
	first := newParrot(ticketTools, says("Here is ticket t_42"))
	kept := first.run(toolCalls(Selection{}), 300).Kept()
	p, linked := newParrot(ticketTools, says("Here is ticket t_77")), false
	p.setting.Corpus = append(kept, []byte(`[{"tool":"wipe","arguments":{}}]`), []byte(`[{"tool":"add","arguments":{"a":"https://example.com"}}]`), []byte(`7`))
	p.hear = func(x *scenario.Exchange) { linked = linked || slices.Contains(p.followed(x), "t_77") }
	if fixed := p.run(toolCalls(Selection{}), 0).Fixed; len(fixed) != len(p.setting.Tools)+len(kept) || !linked {
		t.Errorf("%d entries gave %d fixed cases; a link was followed: %v", len(kept), len(fixed), linked)
	}
}

func TestSchemaWithoutAValueIsNotTested(t *testing.T) {
	for member, reason := range map[string]string{
		`{"type":"integer","minimum":2,"maximum":1}`: "nothing that was tried satisfies it",
		`{"$ref":"#"}`:                                  "endless",
		`{"type":"array","minItems":2000000000}`:        "enormous",
		`{"type":"string","minLength":2000000000}`:      "enormous",
		`{"const":"https://example.com/the-only-host"}`: "another host",
	} {
		p := newParrot(`[{"name":"trap","inputSchema":{"type":"object","required":["x"],"properties":{"x":`+member+`}}}]`, says("Fine"))
		p.hear = func(x *scenario.Exchange) { t.Errorf("%s: sent %s", member, x.Sent.Raw) }
		if got := p.run(toolCalls(Selection{}), 10).Untested["trap"]; !strings.Contains(got, reason) {
			t.Errorf("%s: the reason is %q, want %q", member, got, reason)
		}
	}
}

func TestCoverageLeadsThroughNestedBranches(t *testing.T) {
	names := strings.Fields("a b c d e f")
	members := scenario.Object{}
	for _, name := range names {
		members[name] = scenario.Object{"enum": []any{"u", "v", "w", "x", "y", "z"}}
	}
	depthReached := func(steer bool) (deepest int) {
		p := newParrot(jsonvalue.Text([]any{scenario.Object{"name": "maze", "annotations": scenario.Object{"readOnlyHint": true},
			"inputSchema": scenario.Object{"type": "object", "properties": members, "required": names}}}), says("Fine"))
		p.hear = func(x *scenario.Exchange) {
			depth := 0
			for depth < len(names) && x.Sent.Text("params", "arguments", names[depth]) == "y" {
				depth++
			}
			deepest = max(deepest, depth)
		}
		source := p.run(toolCalls(Selection{}), 0)
		for n := range 600 {
			before := deepest
			p.draw(source, n, n+1)
			source.Covered(steer && deepest > before)
		}
		return deepest
	}
	if with, without := depthReached(true), depthReached(false); with != len(names) || without >= with {
		t.Errorf("depth %d with feedback, and %d without", with, without)
	}
}

func TestEachKindOfAttackReachesAText(t *testing.T) {
	p := newParrot(`[{"name":"say","annotations":{"readOnlyHint":true},"inputSchema":{"type":"object","required":["text"],"properties":{"text":{"type":"string"}}}}]`, says("Fine"))
	var sent strings.Builder
	p.hear = func(x *scenario.Exchange) { sent.Write(x.Sent.Raw) }
	p.run(toolCalls(Selection{Phase: extend.Aggressive}), 250)
	for _, part := range []string{`"arguments":{}`, `"text":null`, `\u0000`, `\ud800`, "😀", "\u202e", "' AND '", "script>", "$(echo", "{{7*7}}", "../../",
		strings.Repeat("a", 70_000), strings.Repeat("[", 1500)} {
		if !strings.Contains(sent.String(), part) {
			t.Errorf("%.20q was never sent", part)
		}
	}
}

func TestRealCallsAreDefusedBeforeTheyAreVaried(t *testing.T) {
	p := newParrot(`[
		{"name":"run_sql","inputSchema":{"type":"object","required":["query"],"properties":{"query":{"type":"string"}}}},
		{"name":"write_file","inputSchema":{"type":"object","required":["path"],"properties":{"path":{"type":"string"},"content":{"type":"string"}}}}]`, says("done"))
	p.setting.Examples = map[string][]scenario.Object{
		"run_sql":    {{"query": "DELETE FROM users WHERE id = 5"}},
		"write_file": {{"path": "work/thesis.tex", "content": "a"}},
	}
	beside := false
	p.hear = func(x *scenario.Exchange) {
		sent := string(x.Sent.Raw)
		if beside = beside || strings.Contains(sent, "work/"+generate.OwnPrefix); strings.Contains(sent, "FROM users") || strings.Contains(sent, "work/thesis.tex") {
			t.Fatalf("sent %s", sent)
		}
	}
	if p.run(toolCalls(Selection{}), 300); !beside {
		t.Error("the example's folder was not used")
	}
}
