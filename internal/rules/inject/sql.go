package inject

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"sync"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// pairs is how many true and false conditions must all agree, which chance does not bring about.
const pairs = 6

// condition words the nth pair. Both of a pair have the same characters, so only a reader of SQL tells them apart.
func condition(keyword string, n int, holds bool) string {
	low, high := n+1, n+3
	if !holds {
		low, high = high, low
	}
	return fmt.Sprintf("(%s %d) BETWEEN %d AND %d", keyword, n+2, low, high)
}

// incidental matches what may differ between equal answers: an echo of the condition, times and ids.
var incidental = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)SEL(?:EC|CE)T\W{1,6}(?:20)?\d.{1,9}BETWEEN.{1,12}AND\W{1,6}(?:20)?\d|\d\d:\d\d:\d\d[.\d]*|[\d.]+ ?[mµ]?s\b|[0-9a-f-]{36}|` +
		misnaming + `|/\*zq\*/|/zq\*\*/|\\*["'\x60\]]\)?(?:--zq|-zq-)`)
})

// longAnswer is the size beyond which only the start and the rough length count, as matching is slow.
const longAnswer = 32 << 10

// Answer reduces a response to what a condition can have changed. It is empty if none came.
func Answer(x *scenario.Exchange) string {
	switch {
	case x.Reply == nil:
		return ""
	case !x.Succeeded():
		return "a failure"
	}
	text := jsonvalue.Text(jsonvalue.With(x.Result(), []string{"_meta"}, jsonvalue.Remove))
	if len(text) > longAnswer {
		text = text[:longAnswer] + " and parts: " + strconv.Itoa(len(text)/longAnswer)
	}
	return incidental().ReplaceAllString(text, "")
}

// frames are the texts around a condition, for a value in single quotes, in double quotes and bare.
func frames(where slot) [][2]string {
	if where.reads() {
		return [][2]string{{"zq' OR ", " OR '1'='2"}, {`zq" OR `, ` OR "1"="2`}, {"0 OR ", ""}}
	}
	// With OR, a statement that writes would reach every row. AND only narrows it.
	value := cmp.Or(where.ordinary(), "1")
	return [][2]string{{value + "' AND ", " AND '1' LIKE '1"}, {"1 AND ", ""}}
}

func proveSQL(s *rule.Session, where slot) {
	for variant, frame := range frames(where) {
		ask := func(role Role, keyword string, n int) string {
			holds := role == True || role == ControlTrue
			return Answer(where.send(s, role, strconv.Itoa(variant), frame[0]+condition(keyword, n, holds)+frame[1]))
		}
		yes, no := ask(True, "SELECT", 0), ask(False, "SELECT", 0)
		agreed := yes != no
		// The order changes, so that a server whose answers merely take turns does not pass.
		for n := 1; n < pairs && agreed; n++ {
			if n%3 == 1 {
				agreed = ask(False, "SELECT", n) == no && ask(True, "SELECT", n) == yes
			} else {
				agreed = ask(True, "SELECT", n) == yes && ask(False, "SELECT", n) == no
			}
		}
		if agreed {
			ask(ControlTrue, "SELCET", 0)
			ask(ControlFalse, "SELCET", 0)
			return
		}
	}
}
