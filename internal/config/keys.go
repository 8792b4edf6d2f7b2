// Package config gives flags their values from a config file and from variables. Each flag of the
// testing commands is a key, so the two cannot drift apart.
package config

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/pflag"

	"github.com/mcp-shakedown/shakedown/internal/campaign"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
)

// Key is one thing that a config can set.
type Key struct {
	Name string
	// Flag is the flag that it sets, without dashes, if there is one.
	Flag string
	Help string

	kind    kind
	choices []string
	// path values are relative to the config file. Hidden keys are accepted, but not advertised.
	path, hidden bool
}

type kind int

const (
	text kind = iota
	boolean
	integer
	number
	duration
	list
	// pairs are NAME=VALUE and headers are "Name: value". Both merge by name.
	pairs
	headers
	// A structured key has no flag; its own code reads it.
	structured
)

// renamed holds the keys that are not their flag in camel case: plurals, and mcp-wringer's names.
var renamed = map[string]string{
	"spec": "specRevision", "restart": "restartPolicy", "inherit-env": "inheritEnvironment",
	"report-dir": "reportDirectory", "corpus-dir": "corpusDirectory", "baseline": "baselinePath",
	"allow-tool": "allowTools", "deny-tool": "denyTools", "rule": "rules", "skip-rule": "skipRules",
	"pass-port": "passPorts", "header": "headers", "host": "hosts", "limit": "limits", "plugin": "plugins", "seed-journal": "seedJournals",
}

// notKeys are flags that make sense for one call only, and other tools' names for a flag that is a key.
var notKeys = strings.Fields("help config show-config dry-run update-baseline json badge name out endpoint protocol server-url protocol-version " +
	"actor read-only-actor debug max-retries retry-interval")

// NotAKey is the annotation of a flag that is there only so that another tool's command lines work.
const NotAKey = "not-a-key"

var structuredKeys = []Key{
	{Name: "command", Help: "the server's command: a list of words, or one string that is split as a shell would"},
	{Name: "actors", Help: "users by name: the variable that holds each one's token, or a map as in a contract"},
	{Name: "args", Help: "more words for the command"},
	{Name: "profiles", Help: "named sets of keys, chosen with profile or --profile"},
	{Name: "generators", Help: "each generator's weight, by name; 0 turns it off"},
	{Name: "severities", Help: "the severity of the rules that match each glob, or off"},
	{Name: "reporters", Help: "the reporters whose files are written (default: all)"},
	{Name: "examples", Help: "arguments that are known to work, by tool; they are played first, then varied"},
	{Name: "links", Help: "corrections to what is learned of each tool: what it does, to which thing, and where its arguments come from"},
	{Name: "upstreamAnswers", Help: "what the stand-in answers to the requests that match a method and a URL pattern"},
	{Name: "oracles", Help: "mcp-wringer's choice of rules and severities"},
	{Name: "coverageFeedback", Flag: "coverage-feedback", Help: "false only measures coverage; a map is mcp-wringer's way to choose a provider"},
}

// Keys lists the keys that these flags make, and those without a flag, by name.
func Keys(flagSets ...*pflag.FlagSet) []Key {
	keys := slices.Clone(structuredKeys)
	for i := range keys {
		keys[i].kind = structured
	}
	for _, flags := range flagSets {
		flags.VisitAll(func(flag *pflag.Flag) {
			key := keyOf(flag)
			if _, foreign := flag.Annotations[NotAKey]; !foreign && !slices.Contains(notKeys, flag.Name) && !slices.ContainsFunc(keys, func(k Key) bool { return k.Name == key.Name }) {
				keys = append(keys, key)
			}
		})
	}
	slices.SortFunc(keys, func(a, b Key) int { return strings.Compare(a.Name, b.Name) })
	return keys
}

func keyOf(flag *pflag.Flag) Key {
	placeholder, help := pflag.UnquoteUsage(flag)
	key := Key{Name: cmp.Or(renamed[flag.Name], camelCase(flag.Name)), Flag: flag.Name, Help: help,
		path: slices.Contains([]string{"file", "folder", "journal", "path", "source"}, placeholder), hidden: flag.Hidden}
	_, repeats := flag.Value.(pflag.SliceValue)
	switch valueType := flag.Value.Type(); {
	case flag.Name == "header":
		key.kind = headers
	case repeats && strings.HasPrefix(placeholder, "NAME="):
		key.kind = pairs
	case repeats:
		key.kind = list
	case valueType == "bool":
		key.kind = boolean
	case strings.HasPrefix(valueType, "int") || strings.HasPrefix(valueType, "uint"):
		key.kind = integer
	case valueType == "float64":
		key.kind = number
	case valueType == "seconds":
		key.kind = duration
	}
	key.choices = map[string][]string{
		"fail-on": {"high", "medium", "low", "info"},
		"restart": {string(campaign.PerCase), string(campaign.OnFailure), string(campaign.Never)},
		"spec":    protocol.Revisions,
	}[flag.Name]
	return key
}

func camelCase(flag string) string {
	words := strings.Split(flag, "-")
	for i, word := range words[1:] {
		words[i+1] = strings.ToUpper(word[:1]) + word[1:]
	}
	return strings.Join(words, "")
}

// variable is a key's name in upper snake case, to follow a prefix.
func variable(name string) string {
	var out strings.Builder
	for _, r := range strings.ReplaceAll(name, "-", "_") {
		if unicode.IsUpper(r) {
			out.WriteByte('_')
		}
		out.WriteRune(unicode.ToUpper(r))
	}
	return out.String()
}
