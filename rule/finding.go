package rule

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"github.com/mcp-shakedown/shakedown/scenario"
)

// Layer says whose code a finding is probably in.
type Layer string

// The layers.
const (
	ServerLayer   Layer = "server"   // the server's own tools, resources and prompts
	ProtocolLayer Layer = "protocol" // usually its SDK
)

// Texts is a list that is held by a pointer, so that findings can be compared with ==. Nil is the empty list.
type Texts []string

// NewTexts returns nil for no texts.
func NewTexts(texts []string) *Texts {
	if len(texts) == 0 {
		return nil
	}
	return new(Texts(texts))
}

// All returns the texts.
func (t *Texts) All() []string {
	if t == nil {
		return nil
	}
	return *t
}

// Finding is one defect.
type Finding struct {
	// ID comes from the rule, the place (method and tool) and the cause, never from the input. See also ByCause.
	ID string `json:"id"`
	// FormerIDs are the ids that it has under the aliases of its rule.
	FormerIDs *Texts   `json:"formerIds,omitempty"`
	RuleID    string   `json:"ruleId"`
	Severity  Severity `json:"severity"`
	Title     string   `json:"title"`
	Message   string   `json:"message"`
	Cite      string   `json:"cite"`
	Revision  string   `json:"revision"`
	Method    string   `json:"method"`
	Tool      string   `json:"tool"`
	Layer     Layer    `json:"layer"`
	// Cause tells this defect from others of its rule and place. It holds nothing that varies with the input.
	Cause       string `json:"cause"`
	Occurrences int    `json:"occurrences"`
	// Evidence is what came back; for a crash, the telling part of stderr.
	Evidence string `json:"evidence"`
	// Upstream holds the requests that the server made of the stand-in meanwhile, each with its answer.
	Upstream *Texts `json:"upstream,omitempty"`
	// SDK names the server's SDK, if a hello server on the same release shows this finding too.
	SDK string `json:"sdk,omitempty"`
	// Reproducer is a path relative to the report folder.
	Reproducer string `json:"reproducer"`

	// Exchange is the one that showed the defect, if one did. It is set only while a trace is judged.
	Exchange *scenario.Exchange `json:"-"`
	// Scenario is the smallest one found that shows the defect.
	Scenario *scenario.Scenario `json:"-"`

	byCause bool
	traits  Trait
}

// Fingerprint computes the id.
func (f *Finding) Fingerprint() string {
	method, tool := f.Method, f.Tool
	if f.byCause {
		method, tool = "", ""
	}
	sum := sha256.Sum256([]byte(strings.Join([]string{f.RuleID, method, tool, f.Cause}, "\x00")))
	return hex.EncodeToString(sum[:6])
}

// ByCause says that the cause alone names the defect. The method and tool are kept as an example, and stay out of the id.
func (f *Finding) ByCause() *Finding {
	f.byCause = true
	return f
}

// Everywhere says that the defect is not tied to the method or tool that happened to show it.
func (f *Finding) Everywhere() *Finding {
	f.Method, f.Tool, f.Layer = "", "", ProtocolLayer
	return f
}

// AnyTool says that the defect belongs to the method, whichever tool showed it.
func (f *Finding) AnyTool() *Finding {
	f.Tool, f.Layer = "", ProtocolLayer
	return f
}

// InTool places the defect in a tool.
func (f *Finding) InTool(name string) *Finding {
	f.Tool, f.Layer = name, ServerLayer
	return f
}

// At gives the finding a severity other than its rule's.
func (f *Finding) At(severity Severity) *Finding {
	f.Severity = severity
	return f
}

// Titled gives the finding a title more exact than its rule's.
func (f *Finding) Titled(title string) *Finding {
	f.Title = title
	return f
}

// Showing replaces the evidence.
func (f *Finding) Showing(evidence string) *Finding {
	f.Evidence = evidence
	return f
}
