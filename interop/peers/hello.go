package peers

import (
	"fmt"
	"os"
	"path/filepath"
)

// The pinned versions of the official SDKs and the reference servers.
var (
	NodePackages = []string{
		"@modelcontextprotocol/sdk@1.32.3", "@modelcontextprotocol/server@2.6.0", "@modelcontextprotocol/client@2.6.0",
		"@modelcontextprotocol/node@2.1.2", "@modelcontextprotocol/server-everything@2026.8.31",
		"@modelcontextprotocol/server-filesystem@2026.8.31", "@modelcontextprotocol/server-memory@2026.8.31", "zod@4.6.7",
	}
	PythonPackages = []string{"mcp==2.4.1", "mcp-server-time==2026.10.19"}
)

// OfficialSuite is the npm package of the official conformance suite.
const OfficialSuite = "@modelcontextprotocol/conformance@0.1.16"

// HelloSDKs name the hello servers.
var HelloSDKs = []string{"go-sdk", "mcp-go", "typescript-1", "typescript-2", "python"}

// Root returns the root of the checkout, from anywhere inside it.
func Root() (string, error) {
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "cmd", "shakedown")); err == nil {
			return dir, nil
		}
	}
	return "", fmt.Errorf("run this inside a checkout of Shakedown")
}

// Shakedown builds the binary under test.
func Shakedown() (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	return GoBuild(root, "./cmd/shakedown")
}

// Hello returns the command of an SDK's hello server. It serves stdio, or with the further
// arguments "http" and a port, Streamable HTTP at /mcp.
func Hello(sdk string) ([]string, error) {
	root, err := Root()
	if err != nil {
		return nil, err
	}
	module := filepath.Join(root, "interop")
	switch sdk {
	case "go-sdk", "mcp-go":
		binary, err := GoBuild(module, "./servers/"+map[string]string{"go-sdk": "gosdk", "mcp-go": "mcpgo"}[sdk])
		return []string{binary}, err
	case "typescript-1", "typescript-2":
		return NodeScript(filepath.Join(module, "servers", "hello-"+sdk+".mjs"), NodePackages...)
	case "python":
		return PythonScript(filepath.Join(module, "servers", "hello_python.py"), PythonPackages...)
	}
	return nil, fmt.Errorf("there is no hello server on %q", sdk)
}

// NodeScript returns the command that runs a script with these packages.
func NodeScript(script string, packages ...string) ([]string, error) {
	dir, err := NPM(packages...)
	if err != nil {
		return nil, err
	}
	return placed("node", dir, script)
}

// PythonScript returns the command that runs a script with these requirements.
func PythonScript(script string, requirements ...string) ([]string, error) {
	dir, err := PyPI(requirements...)
	if err != nil {
		return nil, err
	}
	return placed(filepath.Join(dir, "bin", "python"), dir, script)
}

func placed(interpreter, dir, script string) ([]string, error) {
	content, err := os.ReadFile(script)
	if err != nil {
		return nil, err
	}
	path, err := Place(dir, script, content)
	return []string{interpreter, path}, err
}
