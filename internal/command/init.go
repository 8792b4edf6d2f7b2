package command

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/mcp-shakedown/shakedown/internal/base/atomicfile"
	"github.com/mcp-shakedown/shakedown/internal/config"
)

// localSchema is where init keeps the JSON Schema, for editors.
const localSchema = ".shakedown/" + config.SchemaFile

func (a *app) initCommand() *cobra.Command {
	var out, url string
	var schemaOnly bool
	cmd := &cobra.Command{
		Use:     "init [flags] [-- COMMAND...]",
		Short:   "Write a commented starter config; never overwrite one",
		Example: "  shakedown init -- node server.js\n  shakedown init --out shakedown.json --url http://127.0.0.1:3000/mcp\n  shakedown init --schema",
		Args:    onlyServerCommand,
		RunE: func(cmd *cobra.Command, args []string) error {
			schema, err := config.Schema(configKeys(cmd.Root()))
			if err != nil || schemaOnly {
				return errors.Join(err, a.print(string(schema)))
			}
			for _, name := range config.FileNames {
				if _, err := os.Stat(name); err == nil && !cmd.Flags().Changed("out") {
					return fmt.Errorf("%s exists already; edit it, or name another file with --out", name)
				}
			}
			starter, err := config.Starter(out, "./"+localSchema, args, url)
			if err != nil {
				return err
			}
			if err := writeStarter(out, starter, schema); err != nil {
				return err
			}
			if len(args) == 0 && url == "" {
				return a.print(fmt.Sprintf("Wrote %s. Name your server in it, then run: shakedown run\n", out))
			}
			return a.print(fmt.Sprintf("Wrote %s. Now run: shakedown run\n", out))
		},
	}
	cmd.Flags().StringVar(&out, "out", config.FileNames[0], "write this `file`; a name that ends in .json gets JSON")
	cmd.Flags().StringVar(&url, "url", "", "the server's `URL`")
	cmd.Flags().BoolVar(&schemaOnly, "schema", false, "print the config's JSON Schema, and write nothing")
	return cmd
}

func writeStarter(path string, starter, schema []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists already; edit it, or name another file with --out", path)
	} else if err != nil {
		return err
	}
	_, err = file.Write(starter)
	schemaPath := filepath.Join(filepath.Dir(path), localSchema)
	return errors.Join(err, file.Close(), os.MkdirAll(filepath.Dir(schemaPath), 0o755), atomicfile.Write(schemaPath, schema, 0o644))
}
