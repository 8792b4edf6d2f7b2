package usage

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/mcp-shakedown/shakedown/internal/world/standin/fake"
)

// A chain is a variable and what is read from it, as in data.rows[0]["id"].get("name").
const (
	name = `[A-Za-z_$][\w$]*`
	link = `\.get\(\s*["']([\w@$-]+)["'](?:[^()]|\(\))*\)|(?:\?\.)?\[["']([\w@$-]+)["']\]|` +
		`(?:\?\.)?\[(\d)\]|\s*[?!]?\.(` + name + `)`
	chain = `(` + name + `)((?:` + link + `)*)`
	// item stands in a path for each item of a list.
	item = "0"
)

type patterns struct{ chain, link, assigned, looped, callback, unpacked, compared *regexp.Regexp }

var compiled = sync.OnceValue(func() patterns {
	return patterns{
		chain:    regexp.MustCompile(chain),
		link:     regexp.MustCompile(link),
		assigned: regexp.MustCompile(`(` + name + `)\s*=\s*\(?$`),
		looped:   regexp.MustCompile(`for\s*\(?(?:const |let |var |\w+, )?(` + name + `) (?:of|in) (?:enumerate)?\(?$`),
		callback: regexp.MustCompile(`^\(\s*(?:async\s*|function\s*)?\(?\s*(` + name + `)`),
		unpacked: regexp.MustCompile(`\{([\w$,:\s]+)\}\s*=\s*$`),
		compared: regexp.MustCompile(`^\s*(!==?|===?)\s*(?:["']([\w -]{1,20})["']|(\d{1,5})\b)`),
	}
})

var (
	// notAnswers are variables that hold something else.
	notAnswers = strings.Fields(`this self process console args arguments params request req options config z server
		url os sys logger logging error err ctx headers exports module mcp httpx asyncio www api`)
	listMethods = strings.Fields("map forEach filter find flatMap some every sort")
)

// reading is one chain in a passage.
type reading struct {
	at       int
	variable string
	path     []string
	// value is what the code needs at the end of the path, if it shows.
	value any
}

// scan returns the chains of a passage, and by variable those that it was bound to.
func scan(passage string) (readings []reading, bound map[string][]reading) {
	p, bound := compiled(), map[string][]reading{}
	for _, at := range p.chain.FindAllStringSubmatchIndex(passage, -1) {
		lead, rest := passage[max(0, at[0]-80):at[0]], passage[at[1]:]
		r := reading{at: at[0], variable: passage[at[2]:at[3]]}
		for _, match := range p.link.FindAllStringSubmatch(passage[at[4]:at[5]], -1) {
			r.path = append(r.path, strings.Join(match[1:], ""))
		}
		lead, awaited := strings.CutSuffix(lead, "await ")
		isFunction := len(r.path) == 0 && strings.HasPrefix(rest, "(")
		if strings.HasSuffix(lead, "/") || isFunction && !awaited {
			continue
		}
		isBound := endsInAny(strings.TrimRight(lead, " ("), "=", " in", " of", "enumerate")
		if len(r.path) == 0 && !isBound {
			continue // most words of a passage are no chains
		}
		method := r.takeMethod(rest)
		if awaited {
			r = reading{at: r.at} // whatever is waited for may be the answer
		}
		r.noteComparison(p.compared.FindStringSubmatch(rest))
		each := reading{at: r.at, variable: r.variable, path: append(slices.Clip(r.path), item)}
		if match := p.callback.FindStringSubmatch(rest); match != nil && slices.Contains(listMethods, method) {
			bound[match[1]] = append(bound[match[1]], each)
			r = each
		} else if match := p.looped.FindStringSubmatch(lead); match != nil && method != "items" {
			bound[match[1]] = append(bound[match[1]], each)
			r = each
		} else if match := p.assigned.FindStringSubmatch(lead); match != nil && (awaited || len(r.path) > 0) {
			bound[match[1]] = append(bound[match[1]], r)
		} else if match := p.unpacked.FindStringSubmatch(lead); match != nil {
			for entry := range strings.SplitSeq(match[1], ",") {
				names := strings.Split(strings.Join(strings.Fields(entry), ""), ":")
				member := reading{at: r.at, variable: r.variable, path: append(slices.Clip(r.path), names[0])}
				bound[names[len(names)-1]] = append(bound[names[len(names)-1]], member)
				readings = append(readings, member)
			}
		}
		readings = append(readings, r)
	}
	return readings, bound
}

func endsInAny(text string, endings ...string) bool {
	return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(text, ending) })
}

// takeMethod removes the end of the path if it is no member, and returns it.
func (r *reading) takeMethod(rest string) string {
	last := len(r.path) - 1
	if last < 0 || !strings.HasPrefix(rest, "(") && r.path[last] != "length" {
		return ""
	}
	method := r.path[last]
	r.path = r.path[:last]
	switch method {
	case "toFixed", "toLocaleString":
		r.value = json.Number("1")
	case "join":
		r.value = []any{fake.Sample}
	case "items", "values":
		r.path = append(r.path, fake.Sample)
		r.value = fake.Record()
	}
	return method
}

// noteComparison takes the value that code insists on, as in status !== "OK".
func (r *reading) noteComparison(match []string) {
	switch {
	case match == nil || r.value != nil:
	case match[2] != "" && (match[1][0] == '!' || fake.MeansSuccess(match[2])):
		r.value = match[2]
	case match[3] == "200" || match[3] != "" && match[1][0] == '!':
		r.value = json.Number(match[3])
	}
}
