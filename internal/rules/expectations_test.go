package rules_test

import (
	"maps"
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/guard"
	"github.com/mcp-shakedown/shakedown/rule"
)

// testedElsewhere holds the rules that the lab cannot show, by glob, with the reason and the place of their tests.
var testedElsewhere = map[string]string{
	"isolation.*": "it needs two users; see source/isolation",
	"contract.*":  "it needs a contract; see source/contract",
	"upstream.*":  needsStandIn, "injection.url": needsStandIn, "error-leak.secret": needsStandIn, "concurrency.blocks-server": needsStandIn,
	"host.*":   "each limit is tested from both sides in rules/hosts",
	"change.*": "they need a snapshot; see rules/change, and daily_test.go in command",
	"state.*":  needsStore, "concurrency.lost-update": needsStore, "injection.option": "it needs a real program; see interop/state_test.go",
	"tools.paging":           needsStore,
	"tools.read-only-writes": needsStore, "tools.not-idempotent": needsStore, "tools.destroys-undeclared": needsStore,
	"tools.missing-as-success": needsStore,
	"*.bind-localhost":         "no test should listen beyond loopback; internal/rules/http judges made-up sockets",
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
	"code-32000":                         "jsonrpc.method-not-found",
	"code-32022-misused":                 "jsonrpc.method-not-found",
	"code-32050":                         "jsonrpc.method-not-found",
	"code-32500":                         "jsonrpc.method-not-found",
	"cursor-loop":                        "pagination.invalid-cursor",
	"form-content-unchecked":             "elicitation.mode-declared",
	"input-response-unchecked":           "mrtr.state-bound",
	"latin-1-output":                     "resources.uri-rfc3986",
	"list-asks-for-input":                "lifecycle.server-info-in-results",
	"logs-on-task-subscription":          "tasks.ext-listen-needs-capability",
	"missing-capability-200":             "prompts.list-answers",
	"missing-capability-as-internal":     "tools.failure-as-is-error",
	"missing-extension-internal-error":   "tools.failure-as-is-error",
	"missing-resource-as-32002":          "jsonrpc.retired-codes",
	"offered-version-refused":            "versioning.counter-offer-latest",
	"output-schema-of-array":             "tools.output-schema-honoured",
	"response-in-an-array":               "jsonrpc.no-batch-sent",
	"response-on-all-streams":            "http.get-no-responses",
	"sampled-tool-result-breaks-schema":  "sampling.tools-need-capability",
	"stream-closed-without-retry":        "http.event-id-unique",
	"task-born-completed":                "progress.task-stops-at-terminal tasks.cancel-terminal-32602 tasks.valid-transitions",
	"task-cancelled-by-notification":     "tasks.requestor-polling",
	"task-progress-under-new-token":      "progress.token-from-active-request",
	"task-returned-when-done":            "progress.increases",
	"unknown-task-poll-internal-error":   "tasks.ext-methods-need-capability",
	"unknown-task-update-internal-error": "tasks.ext-methods-need-capability",
	"update-without-uri":                 "lifecycle.negotiated-capabilities",
}

const needsStandIn = "it needs a stand-in; see source/apicalls"

// neverPasses holds the rules that no correct server can be seen to keep, with the reason.
var neverPasses = map[string]string{
	"sampling.tool-result-schema": "it needs a request with tools, and the client does not declare sampling.tools",
}

// onEveryServer are the rules that lab.Bare could break: those on envelopes, handshakes and transports.
const onEveryServer = `
	accepted-malformed.success-response caching.hints-present caching.scope-value caching.ttl-non-negative
	cancellation.invalid-ignored cancellation.race-tolerated completion.unsupported-32601 crash.process-exit
	error-leak.sensitive-detail hang.request-timeout http.cors-preflight http.endpoint-post http.endpoint-post-get
	http.event-id-unique http.get-no-responses http.get-sse-or-405 http.header-names-case-insensitive
	http.json-body-single http.legacy-get-delete-405 http.legacy-last-event-id-ignored http.legacy-session-ignored
	http.method-header-mismatch http.method-header-required http.missing-meta-400 http.notification-202 http.origin-403
	http.rejected-input-status http.request-content-type http.response-202 http.session-ended-404 http.session-id-ascii
	http.session-id-secure http.session-missing-400 http.sse-has-response http.sse-no-early-close
	http.sse-priming-event http.unknown-method-404 http.unsupported-version-400 http.version-header-default
	http.version-header-invalid-400 http.version-header-mismatch http.version-header-required jsonrpc.any-spelling
	jsonrpc.app-code-outside-reserved jsonrpc.batch-accepted jsonrpc.batch-each-answered
	jsonrpc.batch-empty-single-error jsonrpc.batch-no-empty-array jsonrpc.error-message-concise
	jsonrpc.error-object-shape jsonrpc.invalid-request jsonrpc.legacy-code-avoided jsonrpc.meta-key-format
	jsonrpc.meta-prefix-reverse-dns jsonrpc.method-not-found jsonrpc.no-batch-sent jsonrpc.notification-no-reply
	jsonrpc.parse-error jsonrpc.request-answered jsonrpc.reserved-code-meaning jsonrpc.reserved-code-undefined
	jsonrpc.response-id-matches jsonrpc.result-is-object jsonrpc.result-type-known jsonrpc.result-type-present
	jsonrpc.result-xor-error jsonrpc.retired-codes jsonrpc.unreadable-id-not-invented jsonrpc.utf8
	jsonrpc.version-field lifecycle.client-info-no-effect lifecycle.discover-implemented
	lifecycle.discover-result-shape lifecycle.initialize-result lifecycle.interleaved-requests
	lifecycle.negotiated-capabilities lifecycle.no-early-requests lifecycle.no-prior-context
	lifecycle.required-meta-rejected lifecycle.server-info-in-results lifecycle.undeclared-capability-unused
	liveness.probe-failed mrtr.no-server-requests mrtr.supported-methods-only ping.empty-result resource-usage.outlier
	roots.list-change-tolerated sse.endpoint-event sse.origin-validated sse.two-endpoints stdio.exit-on-eof
	stdio.one-message-per-line stdio.stdout-only-messages tasks.ext-no-legacy-capability versioning.counter-offer
	versioning.counter-offer-latest versioning.echo-supported versioning.initialize-error-names-versions
	versioning.unsupported-version-data versioning.unsupported-version-error
`

// onPlainFeatures are the further rules that lab.Plain could break, with its one tool, resource and prompt.
const onPlainFeatures = `
	capability.not-implemented http.base64-marker-case http.header-invalid-chars http.name-header-base64
	http.name-header-mismatch http.name-header-required http.replay-same-stream http.sse-ends-after-response
	injection.code injection.command injection.path-traversal injection.sql injection.ssrf jsonrpc.invalid-params
	lifecycle.negotiated-version logging.meta-level-invalid logging.set-level-invalid pagination.endless
	pagination.invalid-cursor prompts.arguments-validated prompts.capability-declared prompts.get-result-shape
	prompts.list-answers prompts.list-no-side-effects prompts.list-result-shape prompts.list-same-across-connections
	prompts.missing-argument prompts.unknown-name resources.capability-declared resources.list-answers
	resources.list-no-side-effects resources.list-result-shape resources.list-same-across-connections
	resources.not-found-32002 resources.not-found-32602 resources.not-found-no-empty-contents
	resources.read-result-shape resources.uri-rfc3986 resources.uri-validated state-consistency.baseline-changed
	tasks.undeclared-ignores-task-param tools.call-result-shape tools.capability-declared tools.failure-as-is-error
	tools.garbled-result tools.handler-bug tools.input-schema-object tools.input-schema-valid tools.input-validated
	tools.list-answers tools.list-no-side-effects tools.list-result-shape tools.list-same-across-connections
	tools.name-case-sensitive tools.name-charset tools.name-length tools.name-unique tools.never-succeeds
	tools.unknown-name
	resource-usage.slow-call tools.failure-unmarked
`

// borrowsProbes are the rules with a probe that also need those of their area.
var borrowsProbes = []string{
	"jsonrpc.request-answered", "progress.increases", "tasks.ext-methods-need-capability", "tasks.unknown-id-32602",
}
