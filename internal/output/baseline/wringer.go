package baseline

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"

	"github.com/mcp-shakedown/shakedown/rule"
)

const wringerIDLength = 2 * sha256.Size

// wringerIDs returns the ids that mcp-wringer would give a finding: hashes of its rule and a signature.
// They name no tool, so one of them stands for every finding of its kind. Signatures that quote its
// validator's wording cannot be computed.
func wringerIDs(f *rule.Finding) (ids []string) {
	const invalidMessage = "jsonrpc-contract.invalid-message\x00"
	for _, signature := range map[string][]string{
		"crash.process-exit":                  {"crash.process-exit\x00target-exited"},
		"hang.request-timeout":                {"hang.request-timeout\x00request-timeout:" + f.Method},
		"liveness.probe-failed":               {"liveness.probe-failed\x00probe-failed"},
		"state-consistency.baseline-changed":  {"state-consistency.baseline-changed\x00baseline-response-changed"},
		"error-leak.sensitive-detail":         {"error-leak.sensitive-detail\x00stack-or-absolute-path"},
		"accepted-malformed.success-response": {"accepted-malformed.success-response\x00malformed-request-accepted"},
		"resource-usage.outlier":              {"resource-usage.outlier\x00trace-output-over-1mib"},
		"stdio.stdout-only-messages":          {"stdout-pollution.non-protocol-bytes\x00non-protocol-stdout"},
		"jsonrpc.version-field":               {invalidMessage + "invalid-response"},
		"jsonrpc.result-xor-error":            {invalidMessage + "invalid-response"},
		"jsonrpc.error-object-shape":          {invalidMessage + "invalid-response"},
		"jsonrpc.response-id-matches":         {invalidMessage + "unmatched-response-id", invalidMessage + "duplicate-response"},
		"jsonrpc.method-not-found":            {"error-code.unexpected-code\x00error-code:" + f.Method + ":-32601"},
		"jsonrpc.invalid-params":              {"error-code.unexpected-code\x00error-code:" + f.Method + ":-32602"},
		"http.notification-202":               {"http.notification-response\x00notification-response:" + cmp.Or(f.Method, "notifications/initialized")},
	}[f.RuleID] {
		sum := sha256.Sum256([]byte(signature))
		ids = append(ids, hex.EncodeToString(sum[:]))
	}
	return ids
}
