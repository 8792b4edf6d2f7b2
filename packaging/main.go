// Command packaging puts the shakedown binary of one platform into an npm tarball and a Python wheel.
// Each installs the binary itself as the command: a launcher would slow every start, and stand between wrap and its signals.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/base/version"
)

const (
	packageName = "mcp-shakedown"
	summary     = "Tells the author of an MCP server what is wrong with it, and proves it"
	license     = "Apache-2.0"
)

// epoch is the time of every file, so that equal binaries give equal packages.
var epoch = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

// platform has the names by which npm and pip know one of Go's.
type platform struct {
	npmOS, npmCPU string
	wheelTags     []string
}

var platforms = map[string]platform{
	"linux/amd64":   {"linux", "x64", []string{"manylinux_2_17_x86_64", "musllinux_1_1_x86_64"}},
	"linux/arm64":   {"linux", "arm64", []string{"manylinux_2_17_aarch64", "musllinux_1_1_aarch64"}},
	"darwin/amd64":  {"darwin", "x64", []string{"macosx_12_0_x86_64"}},
	"darwin/arm64":  {"darwin", "arm64", []string{"macosx_12_0_arm64"}},
	"windows/amd64": {"win32", "x64", []string{"win_amd64"}},
	"windows/arm64": {"win32", "arm64", []string{"win_arm64"}},
}

type file struct {
	name string
	mode os.FileMode
	data []byte
}

// contents are what both packages carry.
type contents struct {
	platform
	version                 string
	binary, license, readme file
}

type request struct{ binary, goos, goarch, version, out string }

func main() {
	var r request
	flag.StringVar(&r.binary, "binary", "", "the `file` to carry (default: build it)")
	flag.StringVar(&r.goos, "os", runtime.GOOS, "its GOOS")
	flag.StringVar(&r.goarch, "arch", runtime.GOARCH, "its GOARCH")
	flag.StringVar(&r.version, "version", version.Version, "its version")
	flag.StringVar(&r.out, "out", "dist", "the `folder` to write to")
	flag.Parse()
	if err := r.run(); err != nil {
		log.SetFlags(0)
		log.Fatal("packaging: ", err)
	}
}

func (r request) run() error {
	c, err := r.gather()
	if err == nil {
		err = os.MkdirAll(r.out, 0o755)
	}
	if err != nil {
		return err
	}
	for _, pack := range []func(contents) (file, error){wheel, npmTarball} {
		packed, err := pack(c)
		path := filepath.Join(r.out, packed.name)
		if err == nil {
			err = os.WriteFile(path, packed.data, packed.mode)
		}
		if err != nil {
			return err
		}
		fmt.Println(path)
	}
	return nil
}

func (r request) gather() (c contents, err error) {
	p, known := platforms[r.goos+"/"+r.goarch]
	if !known {
		return c, fmt.Errorf("there are no packages for %s/%s; use linux, darwin or windows, on amd64 or arm64", r.goos, r.goarch)
	}
	c = contents{platform: p, version: r.version, binary: file{name: "shakedown", mode: 0o755},
		license: file{name: "LICENSE", mode: 0o644}, readme: file{name: "README.md", mode: 0o644}}
	if r.goos == "windows" {
		c.binary.name += ".exe"
	}
	for _, f := range []*file{&c.license, &c.readme} {
		if f.data, err = os.ReadFile(f.name); err != nil {
			return c, fmt.Errorf("%w; run this in the root of the repository", err)
		}
	}
	if r.binary == "" {
		c.binary.data, err = r.build()
	} else {
		c.binary.data, err = os.ReadFile(r.binary)
	}
	return c, err
}

func (r request) build() ([]byte, error) {
	dir, err := os.MkdirTemp("", "shakedown-packaging-")
	if err != nil {
		return nil, err
	}
	path := filepath.Join(dir, "shakedown")
	command := exec.Command("go", "build", "-trimpath", "-o", path,
		"-ldflags", "-s -w -X github.com/mcp-shakedown/shakedown/internal/base/version.Version="+r.version, "./cmd/shakedown")
	command.Env, command.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+r.goos, "GOARCH="+r.goarch), os.Stderr
	var data []byte
	if err = command.Run(); err == nil {
		data, err = os.ReadFile(path)
	}
	return data, errors.Join(err, os.RemoveAll(dir))
}
