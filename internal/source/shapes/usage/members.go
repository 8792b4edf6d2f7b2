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
	name  = `[A-Za-z_$][\w$]*`
	link  = `\.get\(\s*["']([\w@$-]+)["'](?:[^()]|\(\))*\)|(?:\?\.)?\[["']([\w@$-]+)["']\]|(?:\?\.)?\[(\d)\]|\s*[?!]?\.(` + name + `)`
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

// Members returns an object with the members that a passage reads from variables that it does not define.
func Members(passage string) map[string]any {
	readings, bound := scan(passage)
	var body any = map[string]any{}
	for _, r := range readings {
		path, isAnswer := resolve(r, bound, 0)
		// A client such as axios keeps the body in a member named data, and so do many APIs.
		for _, path := range [][]string{path, withoutLead(path, "data")} {
			path = withoutLead(path, item)
			if isAnswer && len(path) > 0 && !slices.ContainsFunc(path, fake.LeadsOn) {
				body = place(body, path, "", r.value)
			}
		}
	}
	members, _ := body.(map[string]any)
	return members
}

func withoutLead(path []string, lead string) []string {
	if len(path) > 0 && path[0] == lead {
		return path[1:]
	}
	return path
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
	switch {
	case method == "toFixed" || method == "toLocaleString":
		r.value = json.Number("1")
	case method == "join":
		r.value = []any{fake.Sample}
	case method == "items" || method == "values":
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

// resolve returns the path of a reading from the top of the answer, through the nearest bindings.
func resolve(r reading, bound map[string][]reading, depth int) ([]string, bool) {
	const deepest = 8
	others := slices.DeleteFunc(slices.Clone(bound[r.variable]), func(b reading) bool { return b.at == r.at })
	if len(others) == 0 || depth == deepest {
		isType := len(r.variable) > 2 && r.variable[0] >= 'A' && r.variable[0] <= 'Z'
		return r.path, !isType && !slices.Contains(notAnswers, r.variable)
	}
	// Only in a Python comprehension does a use come before its binding.
	distance := func(b reading) int { return max(r.at-b.at, 4*(b.at-r.at)) }
	nearest := slices.MinFunc(others, func(a, b reading) int { return distance(a) - distance(b) })
	base, isAnswer := resolve(nearest, bound, depth+1)
	return slices.Concat(base, r.path), isAnswer
}

// place puts a value at a path, or if it is nil what the member's name suggests. A parent with members
// is never made a plain value again.
func place(node any, path []string, member string, value any) any {
	if len(path) == 0 {
		_, isObject := node.(map[string]any)
		_, isList := node.([]any)
		switch {
		case isObject || isList || node != nil && value == nil:
			return node
		case value != nil:
			return value
		case fake.IsPlural(member) && fake.Scalar(member) == fake.Sample:
			return []any{fake.Sample}
		}
		return fake.Scalar(member)
	}
	if len(path[0]) == 1 && path[0][0] >= '0' && path[0][0] <= '9' {
		items, _ := node.([]any)
		items = append(items, nil)[:1]
		return []any{place(items[0], path[1:], fake.Singular(member), value)}
	}
	members, isObject := node.(map[string]any)
	if !isObject {
		members = map[string]any{}
	}
	members[path[0]] = place(members[path[0]], path[1:], path[0], value)
	return members
}
