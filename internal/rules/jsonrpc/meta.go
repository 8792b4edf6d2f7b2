package jsonrpc

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/rules/check"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

var metaRules = []*rule.Rule{metaKeyFormat, metaPrefixReverseDNS, metaTraceContext}

// metaEntry is one member of a _meta that the server wrote.
type metaEntry struct {
	message *scenario.Message
	key     string
	value   any
}

// metaEntries finds the _meta of results and params, and of the items in their arrays. What the
// client sent and merely got back is left out.
func metaEntries(p *rule.Pass) []metaEntry {
	return rule.Shared(p, "meta entries", func(trace *scenario.Trace) (entries []metaEntry) {
		for _, m := range trace.Received {
			add := func(holder any) {
				meta := jsonvalue.Object(holder, "_meta")
				for _, key := range jsonvalue.Keys(meta) {
					if key == protocol.MetaServerInfo || !sentByClient(trace, key) {
						entries = append(entries, metaEntry{m, key, meta[key]})
					}
				}
			}
			body := m.Result()
			if body == nil {
				body = m.Params()
			}
			if m.Raw != nil && !bytes.Contains(m.Raw, []byte(`"_meta"`)) {
				continue
			}
			add(body)
			for _, member := range []string{"tools", "resources", "resourceTemplates", "prompts", "content", "contents"} {
				for _, item := range jsonvalue.Array(body, member) {
					add(item)
				}
			}
		}
		return entries
	})
}

func sentByClient(trace *scenario.Trace, key string) bool {
	return slices.ContainsFunc(trace.Exchanges, func(x *scenario.Exchange) bool { return x.Sent.Has("params", "_meta", key) })
}

func reportMeta(p *rule.Pass, entry metaEntry, cause, flaw string) {
	p.ReportMessagef(entry.message, cause, "The _meta key %.60q %s.", entry.key, flaw).Everywhere().
		Showing(jsonvalue.Text(scenario.Object{entry.key: entry.value}))
}

var metaKeyFormat = &rule.Rule{
	ID: "jsonrpc.meta-key-format", Level: rule.Must, Severity: rule.Medium, Cite: "basic#meta", Revisions: protocol.Since(protocol.Jun2025),
	Title:  "A _meta key is ill-formed",
	Checks: "Each _meta key is an optional prefix of dotted labels and a slash, then a name that starts and ends with a letter or digit.",
	Why:    "Clients and gateways that validate keys may drop the entry or reject the message.",
	Fix:    `Name the key like "com.example/name".`,
	Needs:  "a _meta from the server",
	Check: func(p *rule.Pass) {
		for _, entry := range metaEntries(p) {
			p.Saw()
			if entry.key != protocol.MetaServerInfo && !check.MetaKeyPattern().MatchString(entry.key) {
				reportMeta(p, entry, "ill-formed", "does not have the form of a key")
			}
		}
	},
}

var commonTopLevelDomains = []string{"com", "org", "net", "io", "dev", "ai", "app"}

var metaPrefixReverseDNS = &rule.Rule{
	ID: "jsonrpc.meta-prefix-reverse-dns", Level: rule.Should, Severity: rule.Info, Cite: "basic#meta", Revisions: protocol.Since(protocol.Nov2025),
	Title:  "A _meta prefix is not in reverse DNS order",
	Checks: "No prefix ends in a common top-level domain, as example.com/ does, unless it also starts like one.",
	Why:    "The reverse order keeps vendors' keys apart, and is how reserved prefixes are recognized.",
	Fix:    "Write com.example/ for example.com.",
	Needs:  "a _meta key with a prefix",
	Check: func(p *rule.Pass) {
		for _, entry := range metaEntries(p) {
			prefix, _, prefixed := strings.Cut(entry.key, "/")
			first, rest, dotted := strings.Cut(prefix, ".")
			if !prefixed || !dotted {
				continue
			}
			last := rest[strings.LastIndex(rest, ".")+1:]
			p.Saw()
			if len(first) > 3 && slices.Contains(commonTopLevelDomains, last) {
				reportMeta(p, entry, "forward order", "has its domain in forward order")
			}
		}
	},
}

var traceContextPatterns = sync.OnceValue(func() map[string]*regexp.Regexp {
	list := func(member string) *regexp.Regexp {
		return regexp.MustCompile(`^[ \t]*(?:` + member + `)?(?:[ \t]*,[ \t]*(?:` + member + `)?)*[ \t]*$`)
	}
	return map[string]*regexp.Regexp{
		"traceparent": regexp.MustCompile(`^[0-9a-f]{2}-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}(?:-.*)?$`),
		"tracestate":  list(`[a-z0-9][a-z0-9_*/@-]*=[\x20-\x2b\x2d-\x3c\x3e-\x7e]+`),
		"baggage":     list("[\\w!#$%&'*+.^`|~-]+" + `[ \t]*=[\t\x20-\x2b\x2d-\x7e]*`),
	}
})

var metaTraceContext = &rule.Rule{
	ID: "jsonrpc.meta-trace-context", Level: rule.Must, Severity: rule.Medium, Cite: "basic#meta", Revisions: check.Modern,
	Title:  "Trace context in _meta is ill-formed",
	Checks: "traceparent, tracestate and baggage in _meta have the syntax of W3C Trace Context and Baggage.",
	Why:    "Tracing libraries discard what they cannot parse, which breaks the trace in two.",
	Fix:    "Let an OpenTelemetry propagator write these keys, and use other keys for ids of your own.",
	Needs:  "trace context from the server",
	Check: func(p *rule.Pass) {
		for _, entry := range metaEntries(p) {
			if pattern := traceContextPatterns()[entry.key]; pattern != nil {
				p.Saw()
				if text, isText := entry.value.(string); !isText || !pattern.MatchString(text) {
					reportMeta(p, entry, entry.key, "has a value that is not in the W3C format")
				}
			}
		}
	},
}
