package command

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/mcp-shakedown/shakedown/internal/base/atomicfile"
	"github.com/mcp-shakedown/shakedown/internal/guard/secret"
	"github.com/mcp-shakedown/shakedown/internal/output/render"
	"github.com/mcp-shakedown/shakedown/internal/source/contract"
	"github.com/mcp-shakedown/shakedown/scenario"
)

func (a *app) authInitCommand() *cobra.Command {
	var flags stageFlags
	var forLab bool
	var actors []string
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
			return a.draftContract(cmd, args, &flags, actors)
		},
	}
	flags.add(cmd, "url")
	cmd.Flags().BoolVar(&forLab, "lab", false, "write the contract of 'shakedown lab auth'")
	cmd.Flags().StringArrayVar(&actors, "actor", nil,
		"an actor and the variable that holds its token, as `NAME=VARIABLE`; anonymous is always there")
	return cmd
}

func (a *app) draftContract(cmd *cobra.Command, args []string, flags *stageFlags, named []string) error {
	actors := []*contract.Actor{contract.NewActor(scenario.Anonymous, scenario.Anonymous, "")}
	for _, pair := range named {
		name, variable, _ := strings.Cut(pair, "=")
		taken := slices.ContainsFunc(actors, func(other *contract.Actor) bool { return other.Name == name })
		if name == "" || taken || !contract.VariableName(variable) {
			return errors.New("each --actor needs a name of its own and the name of a variable, as in " +
				"--actor alice=ALICE_TOKEN")
		}
		actors = append(actors, contract.NewActor(name, "authenticated", variable))
	}
	var document *contract.Document
	var matrix *contract.Matrix
	_, err := flags.run(a, cmd, args, staging{actors: actors}, func(stage *contract.Stage) (err error) {
		document, matrix, err = stage.Draft(actors)
		return err
	})
	if err != nil {
		return err
	}
	if err := a.print(describeMatrix(matrix)); err != nil {
		return err
	}
	return a.writeContract(args[0], document, "; it records what the server does today, so review each case. "+
		"Tool calls, and answers other than a result, 401 or 403, are left for you to add")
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
