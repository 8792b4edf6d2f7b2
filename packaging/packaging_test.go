package main

import (
	"archive/zip"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestPythonVersion(t *testing.T) {
	for version, want := range map[string]string{"1.2.3": "1.2.3", "1.2.3-rc.1": "1.2.3rc1", "1.2.3-beta2": "1.2.3b2", "v1.2.3": "", "1.2.3-next": ""} {
		if got, err := pythonVersion(version); got != want || (err != nil) != (want == "") {
			t.Errorf("%s gives %q, %v", version, got, err)
		}
	}
}

// .ci/checks/packages installs this platform's packages. The others can only be looked at.
func TestEveryReleasedPlatformGetsItsOwnPackages(t *testing.T) {
	t.Chdir("..")
	config, err := os.ReadFile(".goreleaser.yaml")
	if err != nil {
		t.Fatal(err)
	}
	out := t.TempDir()
	for _, target := range regexp.MustCompile(`(\w+)_(\w+64)\b`).FindAllStringSubmatch(string(config), -1) {
		if err := (request{"LICENSE", target[1], target[2], "1.2.3", out}).run(); err != nil {
			t.Fatal(err)
		}
	}
	if packages, _ := os.ReadDir(out); len(packages) != 2*len(platforms) {
		t.Errorf("got %v", packages)
	}
	archive, err := zip.OpenReader(filepath.Join(out, "mcp_shakedown-1.2.3-py3-none-win_arm64.whl"))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = archive.Close() }()
	if first := archive.File[0]; !strings.HasSuffix(first.Name, ".data/scripts/shakedown.exe") || first.Mode() != 0o755 {
		t.Errorf("got %s with mode %s", first.Name, first.Mode())
	}
}
