package written

import (
	"fmt"
	"path/filepath"

	"github.com/mcp-shakedown/shakedown/rule"
)

// Rules name the ways in which a test fails. They have no Check, since the test itself is the judge.
var Rules []*rule.Rule

func define(id, title, checks string) *rule.Rule {
	r := &rule.Rule{
		ID: id, Level: rule.Practice, Severity: rule.High, Title: title, Checks: checks,
		Why: "The server's own author wrote down that it must be otherwise.",
		Fix: "Mend the server or, if it is right, the test.",
	}
	Rules = append(Rules, r)
	return r
}

var (
	expectAnswer       = define("expect.answer", "An answer differs from the stored one", "A step's answer key.")
	expectCapture      = define("expect.capture", "An answer lacks what a test captures", "Each capture of a step.")
	expectEquals       = define("expect.equals", "An answer is not the expected one", "A step's equals.")
	expectError        = define("expect.error", "A step failed, or did not fail, against its test", "A step's error.")
	expectFile         = define("expect.file", "A file is not as a test expects", "A step's files.")
	expectJSON         = define("expect.json", "A value in an answer is not as expected", "Each path under json.")
	expectNotification = define("expect.notification", "A notification is missing", "A step's progress and logs.")
	// ExpectResponse also stands for a reproducer that ends the server in a new way.
	ExpectResponse = define("expect.response", "A step of a test got no response", "That each step is answered.")
	expectSchema   = define("expect.schema", "An answer does not fit a test's schema", "A step's schema.")
	expectText     = define("expect.text", "An answer's text is not as expected", "A step's keys for text.")
	expectUpstream = define("expect.upstream", "The upstream requests are not as expected", "A step's requests.")
)

// Finding returns a test's nth failure as reports hold it. Its id outlasts a move of the test within its file.
func (f Failure) Finding(test *Test, n int) *rule.Finding {
	finding := &rule.Finding{
		RuleID: f.Rule.ID, Severity: rule.High, Title: f.Rule.Title, Cite: f.Rule.Cite, Layer: rule.ServerLayer,
		Message:     test.Name + ": " + f.Message,
		Cause:       fmt.Sprintf("%s: %s #%d", filepath.ToSlash(test.File), test.Name, n+1),
		Occurrences: 1,
	}
	if f.Step != nil {
		finding.Method, finding.Tool = f.Step.Method, f.Step.Tool()
	}
	finding.ID = finding.Fingerprint()
	return finding
}
