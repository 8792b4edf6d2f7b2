package config

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/base/textfile"
	"github.com/mcp-shakedown/shakedown/internal/campaign"
)

// withoutEffect are keys of mcp-wringer and mcp-fuzzer that are accepted, and named in a note.
var withoutEffect = strings.Fields(`argumentStrategies
	log_level safety safety_enabled no_safety enable_safety_system fs_root no_network allow_hosts
	http_timeout sse_timeout stdio_timeout max_concurrency process_max_concurrency process_retry_count process_retry_delay
	watchdog_check_interval watchdog_process_timeout watchdog_extra_buffer watchdog_max_hang_time
	transport_retries output custom_transports`)

// wringerRules are the globs that stand for mcp-wringer's oracles and rules, where the names differ.
var wringerRules = map[string][]string{
	"stdout-pollution":                    {"stdio.stdout-only-messages"},
	"stdout-pollution.non-protocol-bytes": {"stdio.stdout-only-messages"},
	"jsonrpc-contract":                    envelopeRules,
	"jsonrpc-contract.invalid-message":    envelopeRules,
	"schema-response":                     {"*-shape", "*.*-schema-*"},
	"schema-response.invalid-result":      {"*-shape", "*.*-schema-*"},
	"error-code":                          errorCodeRules,
	"error-code.unexpected-code":          errorCodeRules,
	"http-transport":                      {"http.*"},
	"http.response-media-type":            {"http.request-content-type"},
	"http.notification-response":          {"http.notification-202"},
	"http.response-body-invalid":          {"http.json-body-single", "http.sse-has-response"},
}

var (
	envelopeRules  = []string{"jsonrpc.version-field", "jsonrpc.response-id-matches", "jsonrpc.result-xor-error", "jsonrpc.error-object-shape"}
	errorCodeRules = []string{"jsonrpc.method-not-found", "jsonrpc.parse-error", "jsonrpc.invalid-request", "jsonrpc.invalid-params"}
)

// wringerGenerators are the generators that do the work of mcp-wringer's, where the names differ.
var wringerGenerators = map[string]string{
	"schema-valid": "protocol-types", "sequence": "protocol-types", "prompts": "resources",
	"schema-mutated": "jsonrpc-envelope", "raw-json": "jsonrpc-envelope",
}

func (c *Config) foreign() bool {
	name := filepath.Base(c.Path)
	return strings.HasPrefix(name, "mcp-wringer") || strings.HasPrefix(name, "mcp-fuzzer")
}

// translate turns those of mcp-fuzzer's keys that name the server or its credentials into ours.
func (c *Config) translate(m textfile.Member) textfile.Member {
	switch m.Key {
	case "endpoint":
		m.Key = "command"
		if strings.Contains(m.Value.Text, "://") && !strings.Contains(strings.TrimSpace(m.Value.Text), " ") {
			m.Key = "url"
		}
	case "protocol":
		m.Key = "$schema" // skipped: the transport is detected, and mcp-fuzzer's "sse" is not the specification's
	case "auth":
		path, _ := filepath.Abs(c.Path)
		m.Key = "authConfig"
		if !m.Value.Absent() {
			m.Value = &textfile.Node{Kind: textfile.String, Text: path, Place: m.Value.Place}
		}
	}
	return m
}

// withOurGenerators renames mcp-wringer's. Several may become one of ours, which is on if any of them is.
func (s selection) withOurGenerators(known []string) selection {
	var merged []pick
	for _, p := range s.picks {
		if ours := wringerGenerators[p.name]; ours != "" && !slices.Contains(known, p.name) {
			p.name = ours
			if !p.enabled {
				continue
			}
		}
		if at := slices.IndexFunc(merged, func(q pick) bool { return q.name == p.name }); at >= 0 {
			merged[at].enabled, merged[at].weight = merged[at].enabled || p.enabled, merged[at].weight+p.weight
		} else {
			merged = append(merged, p)
		}
	}
	return selection{merged, s.only}
}

func (c *Config) applyOracles(options *campaign.Options) error {
	chosenByFlag := len(options.OnlyRules) > 0
	for _, p := range c.oracles.picks {
		ids, err := matchRules(options.Rules, p.name, p.place)
		switch {
		case err != nil:
			return err
		case !p.enabled:
			options.SkipRules = append(options.SkipRules, ids...)
		case c.oracles.only && !chosenByFlag:
			options.OnlyRules = append(options.OnlyRules, ids...)
		}
	}
	return nil
}

func (c *Config) readCoverageFeedback() error {
	feedback := c.settings["coverageFeedback"]
	node := feedback.node
	if node == nil {
		return nil
	}
	if node.Scalar() {
		steer, err := Key{Name: "coverageFeedback", kind: boolean}.scalar(node)
		feedback.values = []string{steer}
		c.settings["coverageFeedback"] = feedback
		return err
	}
	if err := cmp.Or(node.Expect("coverageFeedback", textfile.Map), node.CheckKeys("enabled", "provider", "batchSize")); err != nil {
		return err
	}
	if node.Get("enabled") == nil || c.settings["coverage"].node != nil {
		return nil
	}
	enabled, err := Key{Name: "enabled", kind: boolean}.scalar(node.Get("enabled"))
	if enabled == "true" {
		provider := cmp.Or(node.Get("provider"), &textfile.Node{Text: "node-v8"})
		c.settings["coverage"] = setting{provider, []string{provider.Text}, feedback.origin}
	}
	return err
}
