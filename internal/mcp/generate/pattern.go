package generate

import (
	"regexp"
	"regexp/syntax"
	"strings"
	"sync"
	"sync/atomic"
	"unicode"
	"unicode/utf8"

	"github.com/mcp-shakedown/shakedown/internal/mcp/schema"
)

// pattern makes texts from Go's reading of an expression, and verifies them with ECMAScript's.
type pattern struct {
	ecma *schema.Pattern
	// tree is nil if the expression cannot be read.
	tree *syntax.Regexp
	// lookaheads must match too; the tree leaves them out.
	lookaheads []*syntax.Regexp
	// hopeless is set once matching has timed out, so that it does so only once.
	hopeless atomic.Bool
}

var dialectGaps = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\\u([0-9a-fA-F]{4})|\\u\{([0-9a-fA-F]+)\}|\\p\{(?:Script|sc|General_Category|gc)=|\[\^\]|\{\d*,?\d{4,}\}|\\.`)
})

func patternOf(source string) *pattern {
	p := &pattern{ecma: schema.CompilePattern(source)}
	source = dialectGaps().ReplaceAllStringFunc(source, func(gap string) string {
		switch {
		case strings.HasPrefix(gap, `\u`) && len(gap) > 2:
			return `\x{` + strings.Trim(gap[2:], "{}") + `}`
		case strings.HasPrefix(gap, `\p{`):
			return `\p{`
		case gap == "[^]":
			return "."
		case gap[0] == '{': // Go counts only to 1,000
			least, _, _ := strings.Cut(strings.Trim(gap, "{}"), ",")
			return "{" + least + ",}"
		case gap[1] >= '1' && gap[1] <= '9': // a back-reference; verifying tells if leaving it out did
			return ""
		}
		return gap
	})
	source, ahead := cutLookarounds(source)
	p.tree, _ = syntax.Parse(source, syntax.Perl)
	for _, each := range ahead {
		if tree, err := syntax.Parse(strings.TrimPrefix(each, ".*"), syntax.Perl); err == nil {
			p.lookaheads = append(p.lookaheads, tree)
		}
	}
	return p
}

// cutLookarounds removes the groups that Go cannot read, and returns the positive lookaheads.
func cutLookarounds(source string) (rest string, ahead []string) {
	var kept strings.Builder
	depth, start, inClass := 0, 0, false
	for i := 0; i < len(source); i++ {
		from := i
		switch ch := source[i]; {
		case ch == '\\':
			i = min(i+1, len(source)-1)
		case inClass || ch == '[':
			inClass = ch != ']'
		case ch == '(' && depth > 0:
			depth++
		case ch == '(':
			for _, opener := range []string{"(?=", "(?!", "(?<=", "(?<!"} {
				if strings.HasPrefix(source[i:], opener) {
					depth, start = 1, i
				}
			}
		case ch == ')' && depth > 0:
			depth--
			if depth == 0 {
				if inner, positive := strings.CutPrefix(source[start:i], "(?="); positive {
					ahead = append(ahead, inner)
				}
				continue
			}
		}
		if depth == 0 {
			kept.WriteString(source[from : i+1])
		}
	}
	return kept.String(), ahead
}

// matches is false too where that cannot be told.
func (p *pattern) matches(text string) bool {
	if p.hopeless.Load() && len(text) > 16 {
		return false
	}
	matched, err := p.ecma.Match(text)
	if err != nil {
		p.hopeless.Store(true)
	}
	return matched
}

// sample aims at a matching text. Later tries stretch or squeeze it toward the length.
func (p *pattern) sample(c Chooser, length span, try int) string {
	if p.tree == nil {
		return resize(phrase(c), length, true)
	}
	w := patternWriter{c: c, most: min(length.most, maxLength), stretch: length.least}
	if try%3 == 2 {
		w.stretch = 0
	}
	for i := 0; try%2 == 1 && i < len(p.lookaheads); i++ {
		w.write(p.lookaheads[i])
	}
	w.write(p.tree)
	text := w.text.String()
	if try%4 == 3 {
		return text
	}
	return text + strings.Repeat("a", max(0, length.least-utf8.RuneCountInString(text)))
}

type patternWriter struct {
	c    Chooser
	text strings.Builder
	// Repetitions go on until the text has stretch runes, and end early at most.
	runes, stretch, most, steps int
}

func (w *patternWriter) put(r rune) {
	w.text.WriteRune(r)
	w.runes++
}

func (w *patternWriter) write(re *syntax.Regexp) {
	w.steps++
	if w.steps > 3*maxLength {
		return
	}
	switch re.Op {
	case syntax.OpLiteral:
		for _, r := range re.Rune {
			w.put(r)
		}
	case syntax.OpCharClass:
		w.class(re.Rune)
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		w.class([]rune{'0', '9', 'A', 'Z', 'a', 'z'})
	case syntax.OpAlternate:
		w.write(Pick(w.c, re.Sub))
	case syntax.OpConcat, syntax.OpCapture:
		for _, sub := range re.Sub {
			w.write(sub)
		}
	case syntax.OpStar:
		w.repeat(re.Sub[0], 0, -1)
	case syntax.OpPlus:
		w.repeat(re.Sub[0], 1, -1)
	case syntax.OpQuest:
		w.repeat(re.Sub[0], 0, 1)
	case syntax.OpRepeat:
		w.repeat(re.Sub[0], re.Min, re.Max)
	}
}

func (w *patternWriter) repeat(re *syntax.Regexp, least, most int) {
	if most < 0 {
		most = least + maxLength
	}
	wanted := least + w.c.Intn(min(most-least, 7)+1)
	for i := 0; i < most && w.steps <= 3*maxLength && (i < least || w.runes < w.stretch || i < wanted && w.runes < w.most); i++ {
		w.write(re)
	}
}

// plainRunes are in the order of simplicity.
const plainRunes = "abcdefghijklmnopqrstuvwxyz0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_-"

// class picks a plain rune of the ranges if there is one, since others may mean something to a shell.
func (w *patternWriter) class(ranges []rune) {
	options := make([]rune, 0, len(plainRunes))
	for _, r := range plainRunes {
		for i := 0; i < len(ranges); i += 2 {
			if ranges[i] <= r && r <= ranges[i+1] {
				options = append(options, r)
				break
			}
		}
	}
	if len(options) > 0 {
		w.put(Pick(w.c, options))
	} else if len(ranges) > 0 {
		at := 2 * w.c.Intn(len(ranges)/2)
		w.put(min(ranges[at]+rune(w.c.Intn(int(ranges[at+1]-ranges[at])+1)), unicode.MaxRune))
	}
}
