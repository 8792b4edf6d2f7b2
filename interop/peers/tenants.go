package peers

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Leak is a switch of the servers that keep notes for several users.
type Leak struct {
	Name string
	// Finding is the rule that must report it, without its area, and the tool or method at which, if any.
	Finding string
	// OnlyTypeScript is true of a leak in a feature that only that server has.
	OnlyTypeScript bool
}

// Leaks are all the switches.
var Leaks = []Leak{
	{"read", "cross-user-read get_note", false},
	{"cache", "cross-user-read get_note", false},
	{"search", "cross-user-read search_notes", false},
	{"history", "cross-user-read recent_searches", false},
	{"resource", "cross-user-read resources/read", false},
	{"global", "cross-user-read", false},
	{"update", "cross-user-write update_note", false},
	{"delete", "cross-user-write delete_note", false},
	{"listed", "listed-but-denied list_notes", false},
	{"session", "session-not-bound", false},
	{"read-only", "read-only-actor-writes create_note", false},
	{"listed-resource", "listed-but-denied resources/list", true},
	{"cursor", "cross-user-read list_notes", true},
	{"task", "cross-user-read tasks/result", true},
	{"notify", "cross-user-read notifications/message", true},
	{"upstream", "cross-user-read get_balance", true},
	{"stream", "session-not-bound", true},
	{"resume", "session-not-bound", true},
}

// TenantSDKs name the servers.
var TenantSDKs = []string{"go", "typescript", "python"}

// Tenants runs Shakedown on one of those servers.
type Tenants struct {
	*Jail
	Shakedown string
	server    []string
}

// NewTenants installs the server on an SDK. The caller closes the jail.
func NewTenants(shakedown, sdk string) (t *Tenants, err error) {
	root, err := Root()
	if err != nil {
		return nil, err
	}
	t = &Tenants{Shakedown: shakedown, server: []string{""}}
	switch module := filepath.Join(root, "interop"); sdk {
	case "go":
		t.server[0], err = GoBuild(module, "./servers/tenants")
	case "typescript":
		t.server, err = NodeScript(filepath.Join(module, "servers", "tenants.mjs"), NodePackages...)
	default:
		t.server, err = PythonScript(filepath.Join(module, "servers", "tenants_python.py"), PythonPackages...)
	}
	if err != nil {
		return nil, err
	}
	t.Jail, err = NewJail()
	if err != nil {
		return nil, err
	}
	t.Env = []string{"ALICE=tenants-token-of-alice", "BOB=tenants-token-of-bob", "CAROL=tenants-token-of-carol"}
	const config = "actors: {alice: ALICE, bob: BOB, carol: {token_env: CAROL, read_only: true}}\n" +
		"shared: ['*_board']\nallowTools: ['*']\n"
	return t, os.WriteFile(filepath.Join(t.Dir, "shakedown.yaml"), []byte(config), 0o644)
}

// shakedown attaches to the server, unless that needs the stand-in, which only a started one has.
func (t *Tenants) shakedown(leaks string, args ...string) (Result, error) {
	words := slices.Concat([]string{t.Shakedown}, args, []string{"--url", "http://127.0.0.1:" + Port + "/mcp"})
	server := slices.Concat(t.server, []string{Port, leaks})
	if strings.Contains(leaks, "upstream") {
		standIn := []string{"--upstream", "fake", "--env", "BILLING_URL=https://billing.example.test/balance", "--"}
		return t.Run(10*time.Minute, slices.Concat(words, standIn, server)...)
	}
	return t.Beside(10*time.Minute, server, words...)
}

// Find runs the server with some leaks, joined by commas, and returns the reproducer of each isolation finding
// by what Leak.Finding would say of it.
func (t *Tenants) Find(leaks string, flags ...string) (map[string]string, error) {
	result, err := t.shakedown(leaks, append([]string{"run", "--report-dir", "report"}, flags...)...)
	if err != nil || result.Code > 1 {
		return nil, fmt.Errorf("exit %d, %v:\n%s%s", result.Code, err, result.Stdout, result.Stderr) //nolint:errorlint // it may be nil
	}
	var file struct {
		Findings []struct{ RuleID, Method, Tool, Cause, Reproducer string }
	}
	data, err := os.ReadFile(filepath.Join(t.Dir, "report", "findings.json"))
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(data, &file)
	found := map[string]string{}
	for _, f := range file.Findings {
		name, ours := strings.CutPrefix(f.RuleID, "isolation.")
		switch {
		case !ours:
			continue
		case f.Cause == "calls together":
		case f.Tool != "":
			name += " " + f.Tool
		case f.Method != "":
			name += " " + f.Method
		}
		found[name] = filepath.Join("report", f.Reproducer)
	}
	return found, err
}

// Proves says whether a reproducer fails with its leak, and passes without.
func (t *Tenants) Proves(leak, reproducer string) (bool, error) {
	with, err := t.shakedown(leak, "replay", reproducer)
	if err != nil {
		return false, err
	}
	// The name keeps what the leak needs around the server, and switches nothing on.
	without, err := t.shakedown("no-"+leak, "replay", reproducer)
	return with.Code == 1 && without.Code == 0, err
}
