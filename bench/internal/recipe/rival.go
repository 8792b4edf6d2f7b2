package recipe

import (
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/mcp-shakedown/shakedown/interop/peers"
)

// RunRival runs another tool's shell line in a jail, with the server's command as $1. The tools' reports have no
// common form, so what it prints and what it writes to out/ are kept in a folder to be read.
func (s *Server) RunRival(limit time.Duration, kept, line string) error {
	jail, err := peers.NewJail()
	if err != nil {
		return err
	}
	defer func() { _ = jail.Close() }()
	if err := s.Prepare(jail); err != nil {
		return err
	}
	jail.Env = s.Environment(jail)
	words := s.Expand(jail, "sh", "-c", "mkdir out; "+line, "sh", strings.Join(s.Command, " "))
	result, err := jail.Run(limit, words...)
	log.Printf("%s: exit %d in %.0f s", kept, result.Code, result.Took.Seconds())
	return errors.Join(err, os.RemoveAll(kept), os.CopyFS(kept, os.DirFS(filepath.Join(jail.Dir, "out"))),
		os.WriteFile(filepath.Join(kept, "output.txt"), fmt.Append(nil, result.Stdout, result.Stderr), 0o644))
}
