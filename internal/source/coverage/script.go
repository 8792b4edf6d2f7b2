package coverage

import (
	_ "embed"
	"encoding/json"
	"errors"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcp-shakedown/shakedown/extend"
)

var (
	//go:embed preload.cjs
	nodeScript []byte
	//go:embed sitecustomize.py
	pythonScript []byte
)

// scriptPatience bounds the wait for a server that is busy.
const scriptPatience = 2 * time.Second

var nodeV8 = extend.CoverageProvider{
	Name: "node-v8", Description: "V8's block coverage of a Node server's own files, with no change to the server",
	Open: func(dir string) (extend.Coverage, error) {
		return openScript(dir, "preload.cjs", nodeScript, func(current map[string]string) map[string]string {
			option := " --require " + strconv.Quote(filepath.Join(dir, "preload.cjs"))
			return map[string]string{"NODE_OPTIONS": strings.TrimSpace(current["NODE_OPTIONS"] + option)}
		})
	},
}

var python = extend.CoverageProvider{
	Name: "python", Description: "the lines and branches of a Python server's own files, with nothing to install",
	Open: func(dir string) (extend.Coverage, error) {
		return openScript(dir, "sitecustomize.py", pythonScript, func(current map[string]string) map[string]string {
			return map[string]string{"PYTHONPATH": strings.TrimSuffix(dir+":"+current["PYTHONPATH"], ":")}
		})
	},
}

// script watches servers into which a script is loaded. It listens on a socket that is named by its process id.
type script struct {
	dir         string
	environment func(current map[string]string) map[string]string
	links       map[int]*scriptLink
}

func openScript(dir, name string, text []byte, environment func(map[string]string) map[string]string) (extend.Coverage,
	error) {
	if runtime.GOOS == "windows" {
		return nil, errors.New("it needs Linux or macOS")
	}
	watcher := &script{dir: dir, environment: environment, links: map[int]*scriptLink{}}
	return watcher, os.WriteFile(filepath.Join(dir, name), text, 0o600)
}

type scriptLink struct {
	net.Conn
	answers *json.Decoder
}

func (s *script) Environment(current map[string]string) map[string]string {
	return s.environment(current)
}

func (s *script) Take(pids []int) (all []extend.Block, _ error) {
	for pid := range s.links {
		if !slices.Contains(pids, pid) {
			s.drop(pid)
		}
	}
	for _, pid := range pids {
		if s.links[pid] == nil {
			conn, err := net.Dial("unix", filepath.Join(s.dir, strconv.Itoa(pid)))
			if err != nil {
				continue // not every process of a server has the script
			}
			s.links[pid] = &scriptLink{conn, json.NewDecoder(conn)}
		}
		var blocks []extend.Block
		link := s.links[pid]
		_ = link.SetDeadline(time.Now().Add(scriptPatience))
		if _, err := link.Write([]byte("\n")); err != nil || link.answers.Decode(&blocks) != nil {
			s.drop(pid)
		}
		all = append(all, blocks...)
	}
	return all, nil
}

func (s *script) drop(pid int) {
	_ = s.links[pid].Close()
	delete(s.links, pid)
}

func (s *script) Close() error {
	for pid := range s.links {
		s.drop(pid)
	}
	return nil
}
