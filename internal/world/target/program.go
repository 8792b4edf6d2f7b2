package target

import (
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

// Program returns what to start: the command as it is found in the server's own PATH, if it was given
// one that has it, and otherwise the command as it was written.
func (s Spec) Program() string {
	name := s.Command[0]
	if filepath.Base(name) != name {
		return name
	}
	for _, dir := range filepath.SplitList(s.ownPath()) {
		if !filepath.IsAbs(dir) {
			dir, _ = filepath.Abs(filepath.Join(s.Dir, dir))
		}
		if found, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return found
		}
	}
	return name
}

func (s Spec) ownPath() string {
	for name, value := range s.Env {
		if name == "PATH" || runtime.GOOS == "windows" && strings.EqualFold(name, "PATH") {
			return value
		}
	}
	return ""
}
