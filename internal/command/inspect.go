package command

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/mcp-shakedown/shakedown/internal/base/textfile"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/internal/output/render"
	"github.com/mcp-shakedown/shakedown/internal/play/rig"
	"github.com/mcp-shakedown/shakedown/internal/world/target"
	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/scenario"
)

func (a *app) inspectCommand() *cobra.Command {
	var flags targetFlags
	var asJSON, withLinks bool
	cmd := &cobra.Command{
		Use:     "inspect [flags] [-- COMMAND...]",
		Short:   "List a server's tools, resources and prompts; only --links calls anything",
		Example: "  shakedown inspect -- node server.js\n  shakedown inspect --json --url http://127.0.0.1:3000/mcp",
		Args:    onlyServerCommand,
		RunE: func(cmd *cobra.Command, args []string) error {
			options, err := flags.options(a, cmd, args)
			if err != nil {
				return err
			}
			if withLinks {
				return a.inspectLinks(cmd.Context(), options, flags.revision, asJSON)
			}
			options.AllowNonLoopback = true // it sends only what an ordinary client does
			return a.inspect(cmd.Context(), options, flags.revision, asJSON)
		},
	}
	flags.add(cmd, rig.DefaultTimeout)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the definitions as JSON")
	cmd.Flags().BoolVar(&withLinks, "links", false, "call the allowed tools, and show which make, read, change and delete what, and how each succeeds")
	return cmd
}

func (a *app) inspect(ctx context.Context, options rig.Options, revision string, asJSON bool) error {
	r, err := rig.Open(options)
	if err != nil {
		return err
	}
	defer r.Close()
	p := r.Player(ctx)
	defer p.Stop()
	var newest *scenario.Server
	var revisions []string
	var toolsErr error
	var notes []string
	err = r.Revisions(p, revision, func(server *scenario.Server) bool {
		revisions = append(revisions, server.Revision)
		if newest == nil || server.Revision > newest.Revision {
			newest, toolsErr, notes = server, rig.ListError(p.Trace(), server, protocol.Tools), listNotes(p.Trace(), server)
		}
		return true
	})
	if err != nil {
		return err
	}
	for _, note := range notes {
		a.notef("%s", render.Inert(note))
	}
	a.noteMisspeltTools(options, newest)
	slices.Sort(revisions)
	slices.Reverse(revisions)
	newest.Revisions = revisions
	if asJSON {
		return errors.Join(toolsErr, a.printJSON(struct {
			Transport string `json:"transport"`
			*scenario.Server
		}{r.Transport.Name, newest}))
	}
	return errors.Join(toolsErr, a.print(describeServer(r, newest)))
}

// listNotes say what a description lacks, short of its tools.
func listNotes(trace *scenario.Trace, server *scenario.Server) (notes []string) {
	for _, listing := range []protocol.Listing{protocol.Resources, protocol.Templates, protocol.Prompts} {
		var failure *target.UnavailableError
		if errors.As(rig.ListError(trace, server, listing), &failure) {
			notes = append(notes, failure.Reason)
		}
	}
	if trace.Limit != "" && notes == nil {
		notes = append(notes, "not all was read: "+trace.Limit)
	}
	return notes
}

// noteMisspeltTools speaks of a flag only where a listed name is close, since one config may serve several servers.
func (a *app) noteMisspeltTools(options rig.Options, server *scenario.Server) {
	var listed []string
	for _, tool := range server.Tools {
		listed = append(listed, toolinfo.Name(tool))
	}
	notes := a.config.UnusedExamples(listed)
	check := func(flag string, names []string) {
		for _, name := range names {
			if near := textfile.Suggest(name, listed); near != "" && !slices.Contains(listed, name) && !strings.ContainsAny(name, "*?") {
				notes = append(notes, fmt.Sprintf("%s %s matches no tool; did you mean %q?", flag, name, near))
			}
		}
	}
	check("--allow-tool", options.AllowTools)
	check("--deny-tool", options.DenyTools)
	for _, note := range notes {
		a.notef("%s", render.Inert(note))
	}
}

func describeServer(r *rig.Rig, server *scenario.Server) string {
	var text strings.Builder
	text.WriteString(render.Inert(render.Headline(&report.Report{Server: server, Revisions: server.Revisions, Transport: r.Transport.Name})) + "\n")
	section := func(title, key string, items []scenario.Object, note func(name string, item scenario.Object) string) {
		if len(items) == 0 {
			return
		}
		table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
		_, _ = fmt.Fprintf(table, "\n%s\n", title)
		for _, item := range items {
			name := jsonvalue.String(item, key)
			_, _ = fmt.Fprintf(table, "  %s\t%s\n", render.Inert(name), render.Inert(note(name, item)))
		}
		_ = table.Flush()
	}
	description := func(_ string, item scenario.Object) string {
		first, _, _ := strings.Cut(jsonvalue.String(item, "description"), "\n")
		return jsonvalue.Clip(r.Secrets.Redact(first), 80)
	}
	section("Tools", "name", server.Tools, func(name string, _ scenario.Object) string {
		verdict := r.Tools.Judge(name)
		switch {
		case verdict.Allowed:
			return "would be called"
		case verdict.Flag == "":
			return verdict.Reason
		}
		return verdict.Reason + "; allow with " + verdict.Flag
	})
	section("Resources", "uri", server.Resources, description)
	section("Resource templates", "uriTemplate", server.Templates, description)
	section("Prompts", "name", server.Prompts, description)
	return text.String()
}
