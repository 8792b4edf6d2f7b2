package guard

import (
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/mcp-shakedown/shakedown/internal/base/shellwords"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Tools decides which tools may run. It is safe for concurrent use.
type Tools struct {
	allow, deny []string
	// allListed is true of a confined server, to which no tool can do harm.
	allListed bool

	mu    sync.RWMutex
	known map[string]hints
	// twins groups the known names that a careless server might take for one another.
	twins map[string][]string
}

type hints struct{ readOnly, writes, destructive bool }

// NewTools takes the globs of --allow-tool and --deny-tool.
func NewTools(allow, deny []string) *Tools {
	return &Tools{allow: allow, deny: deny, known: map[string]hints{}, twins: map[string][]string{}}
}

// AllowListed lets every tool run that the server lists and that is not denied. It is called before any is judged.
func (t *Tools) AllowListed() { t.allListed = true }

// Observe learns tools from a listing. Hints add up, so a tool that ever warned stays suspect,
// while one listed without hints in an old revision keeps those of a newer one.
func (t *Tools) Observe(tools []scenario.Object) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, tool := range tools {
		name := jsonvalue.String(tool, "name")
		seen, before := t.known[name]
		if !before {
			t.twins[fold(name)] = append(t.twins[fold(name)], name)
		}
		readOnly := jsonvalue.Get(tool, "annotations", "readOnlyHint")
		t.known[name] = hints{
			readOnly:    seen.readOnly || readOnly == true,
			writes:      seen.writes || readOnly == false,
			destructive: seen.destructive || jsonvalue.True(tool, "annotations", "destructiveHint"),
		}
	}
}

// Verdict says whether a tool may run; if not, why, and which flag would allow it.
type Verdict struct {
	Allowed bool
	Reason  string
	Flag    string
}

// Judge decides on a name as a server might read it: a tool whose name differs only in case or
// spacing must be allowed too.
func (t *Tools) Judge(name string) Verdict {
	t.mu.RLock()
	defer t.mu.RUnlock()
	twins := t.twins[fold(name)]
	if len(twins) == 0 {
		return t.judgeExactly(name)
	}
	for _, twin := range twins {
		if verdict := t.judgeExactly(twin); !verdict.Allowed {
			if twin != name {
				verdict.Reason = "could be taken for " + twin + ", which is " + verdict.Reason
			}
			return verdict
		}
	}
	return Verdict{Allowed: true}
}

func (t *Tools) judgeExactly(name string) Verdict {
	tool, listed := t.known[name]
	flag := "--allow-tool " + shellwords.Quote(name)
	switch {
	case MatchAny(t.deny, name):
		return Verdict{Reason: "denied by --deny-tool"}
	case slices.Contains(t.allow, name), listed && t.allListed:
		return Verdict{Allowed: true}
	case tool.destructive:
		return Verdict{Reason: "marked destructive", Flag: flag}
	case !listed && strings.HasPrefix(name, protocol.Absent):
		return Verdict{Allowed: true}
	case !listed:
		return Verdict{Reason: "not listed by the server", Flag: flag}
	case tool.readOnly && !tool.writes, MatchAny(t.allow, name):
		return Verdict{Allowed: true}
	}
	return Verdict{Reason: "not marked read-only", Flag: flag}
}

// ReadOnly says whether a tool was only ever marked as one that changes nothing.
func (t *Tools) ReadOnly(name string) bool {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.known[name] == hints{readOnly: true}
}

// mentions says whether a text could be taken for a listed tool.
func (t *Tools) mentions(text string) bool {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return len(t.twins[fold(text)]) > 0
}

// fold erases the differences that lenient parsers ignore: case, Unicode case folding, outer
// space and all that follows a NUL.
func fold(text string) string {
	text, _, _ = strings.Cut(text, "\x00")
	return strings.Map(func(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }, strings.TrimSpace(text))
}

// MatchAny says whether one of the names matches one of the globs, in which * is any text and ? any character.
func MatchAny(globs []string, names ...string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return match([]rune(glob), []rune(name)) })
	})
}

func match(glob, name []rune) bool {
	star, resume := -1, 0
	g, n := 0, 0
	for n < len(name) {
		switch {
		case g < len(glob) && glob[g] == '*':
			star, resume = g, n
			g++
		case g < len(glob) && (glob[g] == '?' || glob[g] == name[n]):
			g, n = g+1, n+1
		case star >= 0:
			resume++
			g, n = star+1, resume
		default:
			return false
		}
	}
	return strings.Trim(string(glob[g:]), "*") == ""
}
