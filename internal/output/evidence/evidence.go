// Package evidence stores and renders the results of the auth commands. A record holds verdicts and
// a fingerprint of the target, and no token, body or argument value.
package evidence

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/base/atomicfile"
	"github.com/mcp-shakedown/shakedown/internal/base/textfile"
	"github.com/mcp-shakedown/shakedown/internal/base/version"
	"github.com/mcp-shakedown/shakedown/internal/guard/secret"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/rules/access"
	"github.com/mcp-shakedown/shakedown/internal/source/oauthaudit"
)

// DefaultDir is where pipelines that were written for MCPRift look.
const DefaultDir = "mcprift-evidence"

const (
	schemaVersion = "3"
	maxBytes      = 16 << 20
)

// Record is one run, in MCPRift's format with a few more keys.
type Record struct {
	SchemaVersion string `json:"schema_version"`
	RunID         string `json:"run_id"`
	CreatedAt     string `json:"created_at"`
	Tool          struct {
		Name    string `json:"name"`
		Version string `json:"version"`
	} `json:"tool"`
	Target struct {
		Fingerprint string `json:"fingerprint"`
		Transport   string `json:"transport"`
	} `json:"target"`
	Safety struct {
		Acknowledged   bool     `json:"safe_action_acknowledged"`
		Justifications []string `json:"safe_action_justifications"`
	} `json:"safety"`
	ContractResults []Result           `json:"contract_results"`
	Results         []SuiteResult      `json:"results"`
	Mutations       []Mutation         `json:"mutations"`
	OAuthChecks     []oauthaudit.Check `json:"oauth_checks"`
}

// Identity names an actor.
type Identity struct {
	Name string `json:"name"`
	Kind string `json:"kind"`
}

// Result is the verdict on one case of a contract.
type Result struct {
	CaseID   string    `json:"case_id"`
	Title    string    `json:"title"`
	Family   string    `json:"family"`
	Identity *Identity `json:"identity"`
	Probe    Probe     `json:"probe"`
	Expected string    `json:"expected"`
	Observed string    `json:"observed"`
	Verdict  string    `json:"verdict"`
	Detail   string    `json:"detail,omitempty"`
	Session  *Session  `json:"session,omitempty"`
	Source   *Source   `json:"source,omitempty"`
}

// Probe says what kind of request a case made.
type Probe struct {
	Kind     string    `json:"kind"`
	Response *Mutation `json:"response,omitempty"`
}

// Session says whose connection a case used.
type Session struct {
	Policy              string    `json:"policy"`
	EstablishingActor   *Identity `json:"establishing_actor,omitempty"`
	EstablishingOutcome string    `json:"establishing_outcome,omitempty"`
}

// Source is a case's place in its contract.
type Source struct {
	URI  string `json:"uri"`
	Line int    `json:"line"`
}

// SuiteResult is the verdict on one built-in case.
type SuiteResult struct {
	Case struct {
		ID     string    `json:"id"`
		Title  string    `json:"title"`
		Actor  *Identity `json:"actor"`
		Action struct {
			Kind          string   `json:"kind"`
			Target        string   `json:"target"`
			ArgumentNames []string `json:"argument_names"`
			KnownSafe     bool     `json:"known_safe"`
		} `json:"action"`
		Expected string   `json:"expected"`
		Session  *Session `json:"session"`
	} `json:"case"`
	Observation Observation `json:"observation"`
	Status      string      `json:"status"`
}

// Observation is what came of one actor's action.
type Observation struct {
	Actor    *Identity `json:"actor"`
	Outcome  string    `json:"outcome"`
	Revision string    `json:"protocol_version"`
	Items    *int      `json:"item_count"`
	Session  *Session  `json:"session"`
}

// Mutation sums up the response to a malformed request.
type Mutation struct {
	Kind               string `json:"kind"`
	Status             int    `json:"http_status"`
	ContentType        string `json:"content_type"`
	Bytes              int    `json:"response_bytes"`
	SHA256             string `json:"response_sha256"`
	JSONRPCError       bool   `json:"json_rpc_error"`
	SessionEstablished bool   `json:"session_established"`
}

// New starts the record of a run against a target, given as its URL or command.
func New(target, transportName string) *Record {
	var id [16]byte
	_, _ = rand.Read(id[:]) // it never fails
	id[6], id[8] = id[6]&0x0f|0x40, id[8]&0x3f|0x80
	r := &Record{SchemaVersion: schemaVersion,
		RunID:     fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:]),
		CreatedAt: time.Now().UTC().Format(time.RFC3339), ContractResults: []Result{}, Results: []SuiteResult{}, Mutations: []Mutation{}, OAuthChecks: []oauthaudit.Check{}}
	r.Tool.Name, r.Tool.Version, r.Safety.Justifications = "shakedown", version.Version, []string{}
	r.Target.Fingerprint, r.Target.Transport = fmt.Sprintf("%x", sha256.Sum256([]byte(target))), transportName
	return r
}

// Prepare makes the folder, private, so that a run is not wasted on one that cannot be made.
func Prepare(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return fmt.Errorf("cannot make the evidence folder; choose another with --evidence-dir: %w", err)
	}
	return nil
}

// Write stores the record in a folder that was prepared, and returns its path.
func (r *Record) Write(dir string, secrets *secret.Set) (string, error) {
	data, err := jsonvalue.Indent(r)
	if err != nil {
		return "", err
	}
	if len(data) > maxBytes {
		return "", fmt.Errorf("the evidence is larger than %d MiB; split the contract", maxBytes>>20)
	}
	path := filepath.Join(dir, "mcprift-"+r.RunID+".json")
	return path, atomicfile.Write(path, []byte(secrets.Redact(string(data))), 0o600)
}

// Read loads a record of ours or of MCPRift.
func Read(path string) (*Record, error) {
	if info, err := os.Stat(path); err == nil && info.Size() > maxBytes {
		return nil, fmt.Errorf("%s is larger than %d MiB, so it is not an evidence file", path, maxBytes>>20)
	}
	var header struct {
		Version any `json:"schema_version"`
	}
	if err := textfile.ReadJSON(path, &header, false); err != nil {
		return nil, err
	}
	switch version, isText := header.Version.(string); {
	case !isText:
		return nil, fmt.Errorf("%s is not an evidence file; those are in %s/ unless --evidence-dir said otherwise",
			path, DefaultDir)
	case version != "2" && version != schemaVersion:
		return nil, fmt.Errorf("%s has schema_version %q, and this Shakedown reads 2 and 3", path, version)
	}
	var r Record
	return &r, textfile.ReadJSON(path, &r, false)
}

// UnmarshalJSON also takes the bare name that stands for an establishing actor in some records.
func (i *Identity) UnmarshalJSON(data []byte) error {
	value, err := jsonvalue.Parse(data)
	i.Name, i.Kind = jsonvalue.String(value)+jsonvalue.String(value, "name"), jsonvalue.String(value, "kind")
	return err
}

// Verdicts returns every case and check of the record in one form.
func (r *Record) Verdicts() []Result {
	all := slices.Clone(r.ContractResults)
	for _, s := range r.Results {
		all = append(all, Result{CaseID: s.Case.ID, Title: s.Case.Title, Expected: s.Case.Expected,
			Observed: s.Observation.Outcome, Verdict: s.Status})
	}
	for _, c := range r.OAuthChecks {
		if c.Verdict == "" {
			c.Verdict = map[bool]string{true: access.Pass, false: access.Fail}[c.Passed]
		}
		all = append(all,
			Result{CaseID: c.ID, Title: c.Title, Expected: c.Expected, Observed: c.Observed, Verdict: c.Verdict})
	}
	for i := range all {
		all[i].Verdict = strings.ToLower(all[i].Verdict)
		if !slices.Contains([]string{access.Pass, access.Fail, access.NotTested, access.Advice}, all[i].Verdict) {
			all[i].Verdict = access.Error
		}
	}
	return all
}

// Count returns how many cases and checks have a verdict.
func (r *Record) Count(verdict string) int {
	return len(slices.DeleteFunc(r.Verdicts(), func(result Result) bool { return result.Verdict != verdict }))
}
