package command

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/internal/guard/secret"
	"github.com/mcp-shakedown/shakedown/internal/mcp/generate"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/internal/output/render"
	"github.com/mcp-shakedown/shakedown/internal/play/rig"
	"github.com/mcp-shakedown/shakedown/internal/source/links"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// linksReport is what inspect --links prints.
type linksReport struct {
	FormatVersion int             `json:"formatVersion"`
	Tools         []links.Learned `json:"tools"`
	NotAllowed    []string        `json:"notAllowed,omitempty"`
}

// inspectLinks calls the allowed tools until nothing more can be learned of how they hang together.
func (a *app) inspectLinks(ctx context.Context, options rig.Options, revision string, asJSON bool) error {
	r, err := rig.Open(options)
	if err != nil {
		return err
	}
	defer r.Close()
	p := r.Player(ctx)
	defer p.Stop()
	var server *scenario.Server
	err = r.Revisions(p, revision, func(described *scenario.Server) bool {
		server = described
		return false
	})
	if err != nil {
		return err
	}
	a.noteMisspeltTools(options, server)
	setting := extend.Setting{Server: server, World: p.Trace().World, Examples: a.config.Examples()}
	found := linksReport{FormatVersion: 1}
	for _, tool := range server.Tools {
		if name := toolinfo.Name(tool); r.Tools.Judge(name).Allowed {
			setting.Tools = append(setting.Tools, tool)
		} else {
			found.NotAllowed = append(found.NotAllowed, name)
		}
	}
	model := links.New(setting, a.config.Links())
	// A new seed each time keeps the names apart from those that an earlier run has stored.
	model.Study(generate.NewChoices(rand.Uint64(), 0), func() *rule.Session {
		p.Begin(server.Revision, server)
		return rule.NewSession(p)
	})
	if ctx.Err() != nil {
		return ctx.Err()
	}
	found.Tools = model.Describe()
	secret.Scrub(r.Secrets, &found)
	if asJSON {
		return a.printJSON(found)
	}
	return a.print(found.text())
}

func (r linksReport) text() string {
	var text strings.Builder
	line := func(format string, args ...any) { text.WriteString(render.Inert(fmt.Sprintf(format, args...)) + "\n") }
	for _, tool := range r.Tools {
		line("%s: %s", tool.Tool, strings.TrimSpace(string(tool.Does)+" "+tool.Thing))
		for _, argument := range slices.Sorted(maps.Keys(tool.Takes)) {
			line("  takes %s from %s", argument, tool.Takes[argument])
		}
		if tool.ShownBy != nil {
			line("  shown by %s", strings.Join(tool.ShownBy, ", "))
		}
		for _, call := range tool.Calls {
			line("  → %s", call)
		}
		if tool.Calls == nil {
			line("  never succeeded. %s", tool.Refusal)
		}
	}
	if r.NotAllowed != nil {
		line("Not allowed, so nothing was learned: %s. Call them safely with --all-tools", strings.Join(r.NotAllowed, ", "))
	}
	line("Correct any of this under links: in the config, and give arguments that work under examples:")
	return text.String()
}
