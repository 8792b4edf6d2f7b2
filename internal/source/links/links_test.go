package links_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/internal/lab/storelab"
	"github.com/mcp-shakedown/shakedown/internal/mcp/generate"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/play/scripted"
	"github.com/mcp-shakedown/shakedown/internal/signs"
	"github.com/mcp-shakedown/shakedown/internal/source/links"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

func study(t *testing.T, server *scripted.Server, world scenario.World,
	corrections map[string]links.Correction) map[string]links.Learned {
	t.Helper()
	learned := map[string]links.Learned{}
	synctest.Test(t, func(t *testing.T) {
		options := server.Options(t)
		for _, tool := range server.Tools {
			options.AllowTools = append(options.AllowTools, tool.Name)
		}
		r, p := scripted.Open(t, options)
		err := r.Revisions(p, "2025-11-25", func(described *scenario.Server) bool {
			m := links.New(extend.Setting{Server: described, Tools: described.Tools, World: world}, corrections)
			m.Study(generate.NewChoices(1, 0), func() *rule.Session {
				p.Begin(described.Revision, described)
				return rule.NewSession(p)
			})
			for _, each := range m.Describe() {
				learned[each.Tool] = each
			}
			return false
		})
		if err != nil {
			t.Fatal(err)
		}
	})
	return learned
}

func takes(name, kind string) string {
	return fmt.Sprintf(`{"type":"object","properties":{%q:{"type":%q}},"required":[%[1]q]}`, name, kind)
}

func TestOutputsFeedInputs(t *testing.T) {
	learned := study(t, storelab.Server(), scenario.World{}, nil)
	for tool, want := range map[string]map[string]string{
		"edit_task":    {"task_id": "create_task.id", "old_text": "create_task.body"},
		"rename_sheet": {"old_name": "create_sheet.name"},
		"create_sheet": {},
	} {
		if got := learned[tool]; got.Calls == nil || !maps.Equal(got.Takes, want) {
			t.Errorf("%s: got %+v, want %v", tool, got, want)
		}
	}
	if got := learned["add_tag"].ShownBy; !slices.Equal(got, []string{"get_task"}) {
		t.Errorf("a tag is shown by %v", got)
	}
}

func TestAnIDThatOnlyAListingTells(t *testing.T) {
	for _, format := range []string{`{"id": %d, "text": %q}`, "%d. [ ] %s", "{'text': '%[2]s', 'todo_id': %[1]d}"} {
		var texts []string
		server := &scripted.Server{Tools: []scripted.Tool{
			{Name: "add_todo", Writes: true, Schema: takes("text", "string"), Call: func(c *scripted.Call) {
				texts = append(texts, fmt.Sprintf(format, 100+len(texts), c.Argument("text")))
				c.Say("Added.")
			}},
			{Name: "list_todos", Call: func(c *scripted.Call) { c.Say(strings.Join(texts, "\n")) }},
			{Name: "delete_todo", Writes: true, Schema: takes("id", "integer"), Call: func(c *scripted.Call) {
				if fmt.Sprint(c.Argument("id")) == fmt.Sprint(99+len(texts)) {
					c.Say("Deleted.")
				} else {
					c.Fail("That is not the one just made.")
				}
			}},
		}}
		if got := study(t, server, scenario.World{}, nil)["delete_todo"]; len(got.Calls) != 3 {
			t.Errorf("%s: got %+v", format, got)
		}
	}
}

func TestTheUsersFolderGoesToAWriterOnlyWhereItIsPutBack(t *testing.T) {
	folder := t.TempDir()
	inFolder := func(c *scripted.Call) {
		if strings.ReplaceAll(folder, `\`, "/") == c.Argument("repo_path") {
			c.Say("ok")
		} else {
			c.Fail("Not a repository.")
		}
	}
	for _, clean := range []bool{false, true} {
		server := &scripted.Server{Tools: []scripted.Tool{
			{Name: "status", Schema: takes("repo_path", "string"), Call: inFolder},
			{Name: "reset", Writes: true, Schema: takes("repo_path", "string"), Call: inFolder},
		}}
		learned := study(t, server, scenario.World{Clean: clean, Arguments: []string{"--repository=" + folder}}, nil)
		if learned["status"].Calls == nil || (learned["reset"].Calls != nil) != clean {
			t.Errorf("clean %v: got %+v", clean, learned)
		}
	}
}

func TestCorrectionsWinOverNames(t *testing.T) {
	server := &scripted.Server{Tools: []scripted.Tool{
		{Name: "neu", Writes: true, Call: func(c *scripted.Call) { c.Say(`{"id": "k7"}`) }},
		{Name: "weg", Writes: true, Schema: takes("nummer", "string"), Call: func(c *scripted.Call) {
			if c.Argument("nummer") == "k7" {
				c.Say("ok")
			} else {
				c.Fail("Unbekannt.")
			}
		}},
		{Name: "sync", Writes: true},
	}}
	if got := study(t, server, scenario.World{}, nil)["weg"]; got.Calls != nil || got.Refusal != "Unbekannt." {
		t.Errorf("without corrections: %+v", got)
	}
	learned := study(t, server, scenario.World{}, map[string]links.Correction{
		"weg": {Verb: signs.Deletes, Takes: map[string]string{"nummer": "neu.id"}}, "sync": {Ignored: true},
	})
	if got := learned["weg"]; len(got.Calls) != 2 || got.Does != signs.Deletes || len(learned) != 2 {
		t.Errorf("with corrections: %+v", learned)
	}
}

func TestARefusalIsFollowed(t *testing.T) {
	for _, refusal := range []string{"The mode must be one of: fast, exact.", "Use 'exact'.", "Valid modes are fast or exact"} {
		server := &scripted.Server{Tools: []scripted.Tool{{Name: "measure", Schema: takes("mode", "string"),
			Call: func(c *scripted.Call) {
				if c.Argument("mode") == "exact" {
					c.Say("ok")
				} else {
					c.Fail(refusal)
				}
			}}}}
		if study(t, server, scenario.World{}, nil)["measure"].Calls == nil {
			t.Errorf("%q was not followed", refusal)
		}
	}
}

func TestOnlyWhatReadsAFileLooksAtTheUsersOwn(t *testing.T) {
	file := filepath.Join(t.TempDir(), "a.txt")
	if err := os.WriteFile(file, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	var tools []scenario.Object
	for name, argument := range map[string]string{"read_file": "path", "write_file": "path", "list_files": "folder", "get_user": "id"} {
		tools = append(tools, scenario.Object{"name": name, "inputSchema": jsonvalue.MustParse(takes(argument, "string"))})
	}
	setting := extend.Setting{Server: &scenario.Server{Tools: tools}, Tools: tools}
	if looks := links.New(setting, nil).Looks(); looks != nil {
		t.Errorf("without a folder: %v", looks)
	}
	setting.World.Arguments = []string{filepath.Dir(file)}
	looks := links.New(setting, nil).Looks()
	if len(looks) != 1 || looks[0].Tool != "read_file" || jsonvalue.String(looks[0].Arguments, "path") != filepath.ToSlash(file) {
		t.Errorf("got %+v", looks)
	}
}
