package probe

import (
	"regexp"
	"strings"
	"sync"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// A hint picks tools by name and description, so that a server's other thousands are left alone.
type Hint func() *regexp.Regexp

func NewHint(pattern string) Hint {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("(?i)" + pattern) })
}

var (
	ProgressHint    = NewHint(`progress|long.running`)
	ElicitationHint = NewHint(`elicit|\b(asks?|prompts?) (the )?user|\bconfirm|user input|approval`)
	SamplingHint    = NewHint(`sampling|\bllm\b|(client|host)'s model|language model`)
	RootsHint       = NewHint(`\broots\b|allowed directories`)
	TaskHint        = NewHint(`\b(tasks?|jobs?|background|async\w*|long.running)\b`)
	FlowHints       = []Hint{ProgressHint, ElicitationHint, SamplingHint}
)

func (h Hint) Fits(tool scenario.Object) bool {
	return h().MatchString(strings.ReplaceAll(toolinfo.Name(tool), "_", " ") + " " + jsonvalue.String(tool, "description"))
}
