package command

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/mcp-shakedown/shakedown/internal/base/textfile"
)

func explainFlagError(cmd *cobra.Command, err error) error {
	if unknown := (*pflag.NotExistError)(nil); errors.As(err, &unknown) && unknown.GetSpecifiedShortnames() == "" {
		var names []string
		cmd.Flags().VisitAll(func(f *pflag.Flag) { names = append(names, f.Name) })
		if near := textfile.Suggest(unknown.GetSpecifiedName(), names); near != "" {
			return fmt.Errorf("%w; did you mean --%s?", err, near)
		}
	}
	return fmt.Errorf("%w; see `%s --help`, and put the server's own command after --", err, cmd.CommandPath())
}

// addStandardCommands adds cobra's own two commands now, to give them examples like the rest.
func addStandardCommands(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "help":
			cmd.Example = "  shakedown help run"
		case "completion":
			cmd.Example = "  shakedown completion bash > ~/.local/share/bash-completion/completions/shakedown"
			for _, shell := range cmd.Commands() {
				shell.Example = "  shakedown completion " + shell.Name() + " > shakedown." + shell.Name()
			}
		}
	}
}
