package command

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcp-shakedown/shakedown/internal/base/atomicfile"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/mcp/snapshot"
	"github.com/mcp-shakedown/shakedown/internal/output/render"
	"github.com/mcp-shakedown/shakedown/internal/play/rig"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// everydayTimeout is for commands that send only what an ordinary client would, and need not tell slow from hung.
const everydayTimeout = 30 * time.Second

func (a *app) snapshotCommand() *cobra.Command {
	var flags targetFlags
	var out string
	cmd := &cobra.Command{
		Use:     "snapshot [flags] [-- COMMAND...]",
		Short:   "Store a server's tools, resources and prompts as sorted JSON, to commit and compare",
		Example: "  shakedown snapshot --out mcp.snapshot.json -- node server.js",
		Args:    onlyServerCommand,
		RunE: func(cmd *cobra.Command, args []string) error {
			options, err := flags.options(a, cmd, args)
			if err != nil {
				return err
			}
			taken, err := a.takeSnapshot(cmd.Context(), options, flags.revision)
			if err != nil {
				return err
			}
			if out == "" {
				return a.printJSON(taken)
			}
			return a.writeSnapshot(out, taken)
		},
	}
	flags.add(cmd, everydayTimeout)
	cmd.Flags().StringVar(&out, "out", "", "write the snapshot to this `file`, not to stdout")
	return cmd
}

func (a *app) writeSnapshot(path string, s *snapshot.Snapshot) error {
	data, err := s.Encode()
	if err == nil {
		err = writeFile(path, render.InertJSON(string(data)))
	}
	if err == nil {
		a.notef("wrote %s: %s, %s, %s", path, render.Count(len(s.Tools), "tool"),
			render.Count(len(s.Resources)+len(s.Templates), "resource"), render.Count(len(s.Prompts), "prompt"))
	}
	return err
}

// writeFile writes a file that the user named, and makes its folder.
func writeFile(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return atomicfile.Write(path, []byte(text), 0o644)
}

// takeSnapshot describes a server in the first of some revisions that it agrees to, where "" is any.
// A list that cannot be read whole is an error, or all that it held would seem removed.
func (a *app) takeSnapshot(ctx context.Context, options rig.Options, revisions ...string) (*snapshot.Snapshot, error) {
	r, err := rig.Open(options)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	p := r.Player(ctx)
	defer p.Stop()
	server, err := r.First(p, revisions[0])
	var rejected *rig.RejectedError
	if errors.As(err, &rejected) && !rejected.Lifeless && len(revisions) > 1 {
		server, err = r.First(p, revisions[1])
	}
	if err != nil {
		return nil, err
	}
	if err := a.checkLists(p.Trace(), server); err != nil {
		return nil, err
	}
	taken := snapshot.Of(server)
	first := slices.IndexFunc(p.Trace().Exchanges, func(x *scenario.Exchange) bool { return x.Method == "tools/list" })
	if first >= 0 {
		if count := len(jsonvalue.Array(p.Trace().Exchanges[first].Result(), "tools")); count < len(server.Tools) {
			taken.FirstPage = count
		}
	}
	// Read back, it is what a file would hold: without secrets.
	return snapshot.Parse("snapshot.json", []byte(a.secrets.Redact(jsonvalue.Text(taken))))
}

func (a *app) checkLists(trace *scenario.Trace, server *scenario.Server) error {
	for _, listing := range []protocol.Listing{protocol.Tools, protocol.Resources, protocol.Templates, protocol.Prompts} {
		// Many servers declare a capability, and lack one of its lists.
		absent := slices.ContainsFunc(trace.Exchanges, func(x *scenario.Exchange) bool {
			return x.Method == listing.Method && x.Reply.HasCode(-32601)
		})
		if err := rig.ListError(trace, server, listing); err != nil && !absent {
			return err
		}
	}
	if trace.Limit != "" {
		return fmt.Errorf("not all that the server offers was read: %s", trace.Limit)
	}
	if line := rig.StrayLine(trace); line != "" {
		a.notef("%s", line)
	}
	return nil
}
