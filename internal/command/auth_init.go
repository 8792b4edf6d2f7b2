package command

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/mcp-shakedown/shakedown/internal/base/atomicfile"
	"github.com/mcp-shakedown/shakedown/internal/guard/secret"
	"github.com/mcp-shakedown/shakedown/internal/output/render"
	"github.com/mcp-shakedown/shakedown/internal/source/contract"
	"github.com/mcp-shakedown/shakedown/internal/source/script"
	"github.com/mcp-shakedown/shakedown/scenario"
)

func (a *app) authInitCommand() *cobra.Command {
	var flags stageFlags
	var forLab bool
	var shared []string
	cmd := &cobra.Command{
		Use:   "init FILE (--lab | --url URL --actor NAME=VARIABLE...)",
		Short: "Write a contract: the lab's, or a draft from what each actor sees",
		Example: "  shakedown auth init lab.json --lab\n" +
			"  shakedown auth init contract.yaml --url http://127.0.0.1:3000/mcp --actor alice=ALICE_TOKEN " +
			"--actor bob=BOB_TOKEN",
		Args: takes("the file to write"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if _, err := os.Lstat(args[0]); err == nil {
				return fmt.Errorf("%s exists already; choose another name, or remove it", args[0])
			}
			if forLab {
				return a.writeContract(args[0], contract.LabDocument(cmp.Or(flags.Target.URL, contract.LabURL)), "")
			}
			if flags.Target.URL == "" {
				return errors.New("pass --url to draft a contract for your server, or --lab for the lab's")
			}
			return a.draftContract(cmd, args, &flags, shared)
		},
	}
	flags.add(cmd, "url", "actor", "read-only-actor", "allow-tool", "deny-tool")
	cmd.Flags().BoolVar(&forLab, "lab", false, "write the contract of 'shakedown lab auth'")
	cmd.Flags().StringArrayVar(&shared, "shared", nil, sharedUsage)
	return cmd
}

func (a *app) draftContract(cmd *cobra.Command, args []string, flags *stageFlags, shared []string) error {
	named, err := flags.actors.actors(nil)
	if err != nil {
		return err
	}
	source, err := isolationOf(named, shared)
	if err != nil {
		return err
	}
	s := staging{tools: flags.AllowTools, rules: []string{"isolation.*"}, asSeen: true,
		actors: []*contract.Actor{contract.NewActor(scenario.Anonymous, scenario.Anonymous, "")}}
	for _, actor := range named {
		s.actors = append(s.actors, &contract.Actor{Actor: actor, Kind: "authenticated"})
	}
	var document *contract.Document
	var matrix *contract.Matrix
	var played []script.Result
	_, err = flags.run(a, cmd, args, s, func(stage *contract.Stage) (err error) {
		document, matrix, err = stage.Draft(s.actors)
		if err == nil && source != nil {
			played, err = source.PlayOn(stage, flags.revision)
		}
		return err
	})
	if err != nil {
		return err
	}
	if err := a.print(describeMatrix(matrix)); err != nil {
		return err
	}
	for _, f := range document.Learn(played) {
		a.notef("suspect, and no case of a contract can say it: %s (%s)", render.Inert(f.Message), f.RuleID)
	}
	advice := "; it records what the server does today, so review each case"
	if suspects := document.Suspects(); suspects > 0 {
		advice += ". " + render.Count(suspects, "case") + " marked as suspect will fail until the server is mended"
	}
	return a.writeContract(args[0], document, advice)
}

func describeMatrix(matrix *contract.Matrix) string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	line := func(cells ...string) {
		for i := range cells {
			cells[i] = render.Inert(cells[i])
		}
		_, _ = fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	heads := []string{"", ""}
	for _, actor := range matrix.Actors {
		heads = append(heads, actor.Name)
	}
	line(heads...)
	for _, row := range matrix.Rows {
		line(append([]string{row.Kind, row.Label()}, row.Cells...)...)
	}
	_ = table.Flush()
	return text.String()
}

func (a *app) writeContract(path string, document *contract.Document, advice string) error {
	secret.Scrub(a.secrets, document)
	data, err := document.Encode(path)
	if err == nil {
		err = atomicfile.Write(path, data, 0o644)
	}
	if err == nil {
		a.notef("wrote %s%s", path, advice)
	}
	return err
}
