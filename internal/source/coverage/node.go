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

//go:embed preload.cjs
var preload []byte

// nodePatience bounds the wait for a server whose event loop is busy.
const nodePatience = 2 * time.Second

var nodeV8 = extend.CoverageProvider{
	Name: "node-v8", Description: "V8's block coverage of a Node server's own files, with no change to the server",
	Open: func(dir string) (extend.Coverage, error) {
		if runtime.GOOS == "windows" {
			return nil, errors.New("it needs Linux or macOS")
		}
		n := &node{dir: dir, script: filepath.Join(dir, "preload.cjs"), links: map[int]*nodeLink{}}
		return n, os.WriteFile(n.script, preload, 0o600)
	},
}

type node struct {
	dir, script string
	links       map[int]*nodeLink
}

type nodeLink struct {
	net.Conn
	answers *json.Decoder
}

func (n *node) Environment(current map[string]string) map[string]string {
	return map[string]string{"NODE_OPTIONS": strings.TrimSpace(current["NODE_OPTIONS"] + " --require " + strconv.Quote(n.script))}
}

func (n *node) Take(pids []int) (all []extend.Block, _ error) {
	for pid := range n.links {
		if !slices.Contains(pids, pid) {
			n.drop(pid)
		}
	}
	for _, pid := range pids {
		if n.links[pid] == nil {
			conn, err := net.Dial("unix", filepath.Join(n.dir, strconv.Itoa(pid)))
			if err != nil {
				continue // not every process of a server is Node
			}
			n.links[pid] = &nodeLink{conn, json.NewDecoder(conn)}
		}
		var blocks []extend.Block
		link := n.links[pid]
		_ = link.SetDeadline(time.Now().Add(nodePatience))
		if _, err := link.Write([]byte("\n")); err != nil || link.answers.Decode(&blocks) != nil {
			n.drop(pid)
		}
		all = append(all, blocks...)
	}
	return all, nil
}

func (n *node) drop(pid int) {
	_ = n.links[pid].Close()
	delete(n.links, pid)
}

func (n *node) Close() error {
	for pid := range n.links {
		n.drop(pid)
	}
	return nil
}
