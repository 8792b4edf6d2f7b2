package command

import "github.com/spf13/cobra"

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
