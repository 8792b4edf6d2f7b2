// Package hosts knows what applications and model APIs refuse, lose or cut of a server that the specification allows.
package hosts

import (
	_ "embed" // for limits.tsv
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/mcp-shakedown/shakedown/internal/base/textfile"
)

// Host is an application or a model API that is handed a server's tools.
type Host struct {
	Name, Title string
	// Caveat says when the host's limits apply, if not always. Its refusals then count only when it is asked for.
	Caveat string
}

// All lists the hosts.
var All = []Host{
	{Name: "anthropic-api", Title: "Anthropic API"},
	{Name: "openai-api", Title: "OpenAI API"},
	{Name: "gemini-api", Title: "Gemini API", Caveat: "only for clients that send the schema as parameters"},
	{Name: "bedrock", Title: "Bedrock"},
	{Name: "claude-code", Title: "Claude Code"},
	{Name: "claude-desktop", Title: "Claude Desktop"},
	{Name: "codex", Title: "Codex"},
	{Name: "cursor", Title: "Cursor"},
	{Name: "gemini-cli", Title: "Gemini CLI"},
	{Name: "openai-agents", Title: "OpenAI Agents SDK"},
	{Name: "vscode", Title: "VS Code"},
	{Name: "windsurf", Title: "Windsurf"},
}

// Names lists the hosts as --host takes them.
func Names() (names []string) {
	for _, host := range All {
		names = append(names, host.Name)
	}
	return names
}

// Find returns the host of a name.
func Find(name string) Host { return All[slices.Index(Names(), name)] }

// Effect is what a host does with something past its limit.
type Effect string

// The effects.
const (
	Refuses   Effect = "refuses"    // the tool, or every request that carries it, fails
	MayRefuse Effect = "may refuse" // so in some builds or set-ups
	Loses     Effect = "loses"      // the model never sees it
	Cuts      Effect = "cuts"       // the model sees it shortened or changed
	Moves     Effect = "moves"      // it goes to a file, which the model must read in parts
)

// Effects lists the effects, the worst first.
var Effects = []Effect{Refuses, MayRefuse, Loses, Cuts, Moves}

// Limit is one row of limits.tsv.
type Limit struct {
	Measure string `json:"-"`
	Host    string `json:"host"`
	Effect  Effect `json:"effect"`
	// Most is the greatest size that passes, or 0 where the measure is a yes or no.
	Most int `json:"limit,omitempty"`
	// Date is that of the source, or the day it was read if it has none.
	Date   string `json:"date"`
	Source string `json:"source"`
}

//go:embed limits.tsv
var limitsFile string

// Limits returns all that is known.
var Limits = sync.OnceValue(func() (limits []Limit) {
	for _, line := range strings.Split(strings.TrimSpace(limitsFile), "\n")[1:] {
		cells := strings.Split(strings.TrimSpace(line), "\t")
		most, _ := strconv.Atoi(cells[3])
		limits = append(limits, Limit{cells[0], cells[1], Effect(cells[2]), most, cells[4], cells[5]})
	}
	return limits
})

// Selection is the names of the hosts that an author cares for. Empty means all.
type Selection []string

// Select reads names as people type them: "VS Code" and "openai" will do.
func Select(typed []string) (selection Selection, err error) {
	bare := strings.NewReplacer("-", "", "_", "", " ", "")
	for _, name := range typed {
		wanted := bare.Replace(strings.ToLower(name))
		at := slices.IndexFunc(All, func(host Host) bool {
			own := bare.Replace(host.Name)
			return wanted == own || wanted+"api" == own || wanted == own+"sdk"
		})
		if at < 0 {
			return nil, textfile.Unknown("host", name, Names())
		}
		selection = append(selection, All[at].Name)
	}
	return selection, nil
}

// Has says whether a host is selected.
func (s Selection) Has(name string) bool { return len(s) == 0 || slices.Contains(s, name) }

// Refuses says whether a limit is a refusal that counts.
func (s Selection) Refuses(limit Limit) bool {
	return limit.Effect == Refuses && (len(s) > 0 || Find(limit.Host).Caveat == "")
}
