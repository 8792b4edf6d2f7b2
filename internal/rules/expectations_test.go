package rules_test

import (
	"maps"
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/guard"
	"github.com/mcp-shakedown/shakedown/rule"
)

// testedElsewhere holds the rules that the lab cannot show, by glob, with the reason and the place of their tests.
var testedElsewhere = map[string]string{
	"contract.*": "it needs a contract; see source/contract",
	"upstream.*": needsStandIn, "injection.url": needsStandIn, "error-leak.secret": needsStandIn, "concurrency.blocks-server": needsStandIn,
	"host.*":   "each limit is tested from both sides in rules/hosts",
	"change.*": "they need a snapshot; see rules/change, and daily_test.go in command",
	"state.*":  needsStore, "concurrency.lost-update": needsStore, "injection.option": needsStore, "tools.paging": needsStore,
	"tools.read-only-writes": needsStore, "tools.not-idempotent": needsStore, "tools.destroys-undeclared": needsStore,
	"tools.missing-as-success": needsStore,
}

const needsStore = "it needs a server that keeps things: internal/source/compare tests it on internal/lab/storelab"

func isTestedElsewhere(r *rule.Rule) bool {
	return guard.MatchAny(slices.Collect(maps.Keys(testedElsewhere)), r.ID)
}

// alsoBreaks holds the other rules that a lab defect breaks, by the defect's name. Any further finding is a false alarm.
var alsoBreaks = map[string]string{
	"cache-scope-varies":                 "host.tools-paged",
	"huge-result":                        "host.result-too-large",
	"tool-name-long":                     "host.tool-name",
	"tool-name-with-space":               "host.tool-name",
	"change-before-acknowledgment":       "subscriptions.filter-respected",
	"change-notice-on-any-stream":        "http.missing-meta-400",
	"code-32000":                         "jsonrpc.method-not-found",
	"code-32022-misused":                 "jsonrpc.method-not-found",
	"code-32050":                         "jsonrpc.method-not-found",
	"code-32500":                         "jsonrpc.method-not-found",
	"cursor-loop":                        "pagination.invalid-cursor",
	"form-content-unchecked":             "elicitation.mode-declared",
	"input-response-unchecked":           "mrtr.state-bound",
	"late-cancellation-crash":            "cancellation.invalid-ignored",
	"latin-1-output":                     "resources.uri-rfc3986",
	"list-asks-for-input":                "lifecycle.server-info-in-results",
	"logs-on-task-subscription":          "tasks.ext-listen-needs-capability",
	"missing-capability-200":             "prompts.list-answers",
	"missing-capability-as-internal":     "tools.failure-as-is-error",
	"missing-extension-internal-error":   "tools.failure-as-is-error",
	"missing-resource-as-32002":          "jsonrpc.retired-codes",
	"offered-version-refused":            "versioning.counter-offer-latest",
	"output-schema-of-array":             "tools.output-schema-honoured",
	"param-header-always-demanded":       "http.param-header-base64",
	"progress-on-next-stream":            "progress.token-from-active-request",
	"response-in-an-array":               "jsonrpc.no-batch-sent",
	"response-on-all-streams":            "http.get-no-responses",
	"sampled-tool-result-breaks-schema":  "sampling.tools-need-capability",
	"sse-second-client-not-greeted":      "sse.origin-validated",
	"stream-closed-without-retry":        "http.event-id-unique",
	"task-born-completed":                "progress.task-stops-at-terminal tasks.cancel-terminal-32602 tasks.valid-transitions",
	"task-cancelled-by-notification":     "tasks.requestor-polling",
	"task-progress-under-new-token":      "progress.token-from-active-request",
	"task-returned-when-done":            "progress.increases",
	"tools-on-another-path":              "http.missing-meta-400 http.origin-403",
	"unknown-task-poll-internal-error":   "tasks.ext-methods-need-capability",
	"unknown-task-update-internal-error": "tasks.ext-methods-need-capability",
	"update-without-uri":                 "lifecycle.negotiated-capabilities",
}

const needsStandIn = "it needs a stand-in; see source/apicalls"
