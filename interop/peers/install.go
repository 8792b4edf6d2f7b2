// Package peers installs other people's programs at pinned versions, and runs them in isolation.
package peers

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

// Cache returns the folder of the installations. The unprivileged user must be able to read it.
func Cache() string {
	if dir := os.Getenv("SHAKEDOWN_PEERS"); dir != "" {
		return dir
	}
	return filepath.Join(os.TempDir(), "shakedown-peers")
}

// Install returns a folder named for the recipe, and fills it on first use.
func Install(recipe []string, fill func(dir string) error) (string, error) {
	sum := sha256.Sum256([]byte(strings.Join(recipe, "\n")))
	dir := filepath.Join(Cache(), fmt.Sprintf("%s-%x", recipe[0], sum[:6]))
	if err := os.MkdirAll(Cache(), 0o755); err != nil {
		return "", err
	}
	lock, err := os.Create(dir + ".lock")
	if err != nil {
		return "", err
	}
	defer func() { _ = lock.Close() }()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return "", err
	}
	ready := filepath.Join(dir, ".ready")
	if _, err := os.Stat(ready); err == nil {
		return dir, nil
	}
	if err := os.RemoveAll(dir); err != nil {
		return "", err
	}
	if err := os.Mkdir(dir, 0o755); err != nil {
		return "", err
	}
	if err := fill(dir); err != nil {
		return "", err
	}
	return dir, os.WriteFile(ready, nil, 0o644)
}

// Command runs a build or install step in a folder, and quotes its output if it fails.
func Command(dir string, words ...string) error {
	command := exec.Command(words[0], words[1:]...)
	command.Dir = dir
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", strings.Join(words, " "), err, output[max(0, len(output)-2000):])
	}
	return nil
}

// NPM installs packages, given as name@version, without running their scripts.
func NPM(packages ...string) (string, error) {
	return Install(append([]string{"npm"}, packages...), func(dir string) error {
		dependencies := map[string]string{}
		for _, spec := range packages {
			at := strings.LastIndex(spec, "@")
			dependencies[spec[:at]] = spec[at+1:]
		}
		manifest, err := json.Marshal(map[string]any{"type": "module", "dependencies": dependencies})
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, "package.json"), manifest, 0o644)
		}
		if err != nil {
			return err
		}
		return Command(dir, "npm", "install", "--ignore-scripts", "--no-audit", "--no-fund", "--prefer-offline", "--loglevel=error")
	})
}

// PyPI installs requirements, given as name==version, into a virtual environment of the python3 on PATH.
func PyPI(requirements ...string) (string, error) {
	python, err := exec.LookPath("python3")
	if err != nil {
		return "", err
	}
	return Install(append([]string{"pypi", python}, requirements...), func(dir string) error {
		if err := Command(dir, "uv", "venv", "--quiet", "--python", python, "."); err != nil {
			return err
		}
		return Command(dir, append([]string{"uv", "pip", "install", "--quiet", "--native-tls", "--compile-bytecode", "--link-mode=copy",
			"--python", filepath.Join(dir, "bin", "python")}, requirements...)...)
	})
}

// Place copies a script beside an installation, so that its imports resolve, and returns the copy.
func Place(dir, name string, content []byte) (string, error) {
	sum := sha256.Sum256(content)
	path := filepath.Join(dir, fmt.Sprintf("%x-%s", sum[:4], filepath.Base(name)))
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	draft, err := os.CreateTemp(dir, ".placing-*")
	if err != nil {
		return "", err
	}
	_, writeErr := draft.Write(content)
	for _, err := range []error{writeErr, draft.Chmod(0o755), draft.Close()} {
		if err != nil {
			return "", err
		}
	}
	return path, os.Rename(draft.Name(), path)
}

// GoBuild builds a package as seen from a module's folder, into the cache.
func GoBuild(moduleDir, pkg string, flags ...string) (string, error) {
	dir, err := os.MkdirTemp("", "shakedown-build-")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	built := filepath.Join(dir, filepath.Base(pkg))
	if err := Command(moduleDir, append(append([]string{"go", "build", "-o", built}, flags...), pkg)...); err != nil {
		return "", err
	}
	content, err := os.ReadFile(built)
	if err != nil {
		return "", err
	}
	home, err := Install([]string{"go"}, func(string) error { return nil })
	if err != nil {
		return "", err
	}
	return Place(home, pkg, content)
}
