package shapes

import (
	"regexp"
	"strings"
	"sync"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/scenario"
)

const maxComplaint = 256 << 10

func expression(source string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(source) })
}

// complaint returns what a call answered, in words. Of a JSON object with an error it returns that error.
func complaint(x *scenario.Exchange) string {
	if x.Reply == nil {
		return ""
	}
	said := toolinfo.ResultText(x.Result())
	if x.Result() == nil {
		failure := jsonvalue.Get(x.Reply.Value, "error")
		said = jsonvalue.String(failure, "message")
		if data := jsonvalue.Get(failure, "data"); data != nil {
			said += "\n" + jsonvalue.Text(data)
		}
	}
	said = said[:min(len(said), maxComplaint)]
	value, _ := jsonvalue.Parse([]byte(said))
	if inner := jsonvalue.String(value, "error") + jsonvalue.String(value, "error", "message"); inner != "" {
		return "Error: " + inner
	}
	return said
}

var exception = expression(`^\W*(?i:error)\b|Cannot read propert|is not (a function|iterable)|` +
	`object has no attribute|object is not subscriptable|` +
	`indices must be integers|validation errors? for|cannot unmarshal|KeyError`)

// reportsFailure says whether the text of a result without isError passes on an exception.
func reportsFailure(said string) bool {
	const longestLead = 200
	return exception().MatchString(said[:min(len(said), longestLead)])
}

// missingKey finds the name in Python's KeyError, whose text is often the quoted name alone, and in
// what other decoders say of a member that is absent.
var missingKey = expression(`(?m)(?:^|: |KeyError\()['"]([\w@$#:. -]{1,64})['"]\)?\.?$|` +
	"(?i:missing (?:required )?(?:field|key|property|argument)s?:?|required property|key not found:) " +
	"['\"`]([\\w@$-]+)|" +
	`['"]([\w@$-]+)['"] is a required property|required (?:positional|keyword-only) arguments?: '(\w+)'`)

// undefinedParent finds the member that JavaScript tried to read from something absent.
var undefinedParent = expression(`\(reading '([\w$]+)'\)|Cannot (?:read|destructure) property '([\w$]+)'|` +
	`([\w$]+)\)? is not iterable|evaluating '[\w$.]*\.([\w$]+)'`)

// firstGroup returns the first group that took part in a match, or "".
func firstGroup(pattern *regexp.Regexp, said string) string {
	for i, group := range pattern.FindStringSubmatch(said) {
		if i > 0 && group != "" {
			return group
		}
	}
	return ""
}

// mismatch is a complaint that a value is of the wrong kind, without its place.
type mismatch struct {
	// has is the kind that the value has, and name that of its member; either may be unknown.
	has, name string
	wants     []string
	// keyed is true if the value is iterated as an object of things by their ids.
	keyed bool
}

var (
	notAFunction = expression(`([\w$]+)(?:\??\.|\]\.)(\w+) is not a function`)
	notIterable  = expression(`([\w$]+) is not iterable`)
	noAttribute  = expression(`'(\w+)' object has no attribute '(\w+)'`)
	pythonKinds  = map[string]string{"dict": object, "list": list, "str": text, "int": number, "float": number}
)

// wordings holds the complaints that tell the kinds outright. Iterating over an object in Python gives
// its keys, so a complaint about a text may mean that an object should have been a list.
var wordings = []struct {
	pattern func() *regexp.Regexp
	means   []mismatch
}{
	{expression(`string indices must be integers|'str' object has no attribute 'get'|a mapping, not str`),
		[]mismatch{{has: text, wants: []string{object}}, {has: object, wants: []string{list}}}},
	{expression(`list indices must be integers|must be a mapping, not list`),
		[]mismatch{{has: list, wants: []string{object}}}},
	{expression(`(?m)unhashable type: 'slice'|slice\(None|(: |^|KeyError\()0\)?$`),
		[]mismatch{{has: object, wants: []string{list, text}}}},
	{expression(`'(int|float)' object is not (subscriptable|iterable)|type '(int|float)' has no len`),
		[]mismatch{{has: number, wants: []string{object, list, text}}}},
	{expression(`expected str instance, dict found|not "dict"|not 'dict'|unhashable type: 'dict'|dict\.__format__`),
		[]mismatch{{has: object, wants: []string{text, number}}}},
	{expression(`could not convert string|invalid literal for int|for object of type 'str'|operand type.*'str'|` +
		`between instances of .*'str'|'str' object cannot be interpreted|type str doesn't define|with 's'`),
		[]mismatch{{has: text, wants: []string{number}}}},
	{expression(`operand type.*'list'|list\.__format__|not 'list'`),
		[]mismatch{{has: list, wants: []string{number, text}}}},
	{expression(`(?i)expected (an? )?(array|list|sequence)|not an? (array|list)`),
		[]mismatch{{has: object, wants: []string{list}}}},
}

func mismatches(said string) (all []mismatch) {
	if match := notAFunction().FindStringSubmatch(said); match != nil {
		all = append(all, mismatch{name: match[1], wants: kindsWith(match[2])})
	}
	if match := notIterable().FindStringSubmatch(said); match != nil {
		all = append(all, mismatch{name: match[1], wants: []string{list}})
	}
	for _, wording := range wordings {
		if wording.pattern().MatchString(said) {
			all = append(all, wording.means...)
		}
	}
	if match := noAttribute().FindStringSubmatch(said); match != nil && pythonKinds[match[1]] != "" {
		keyed := match[2] == "items" || match[2] == "values"
		all = append(all, mismatch{has: pythonKinds[match[1]], wants: kindsWith(match[2]), keyed: keyed})
	}
	return all
}

// kindsWith returns the kinds of value that have a method.
func kindsWith(method string) []string {
	among := func(names string) bool { return strings.Contains(" "+names+" ", " "+method+" ") }
	switch {
	case among("get items keys values"):
		return []string{object}
	case among("toFixed toPrecision"):
		return []string{number}
	case among("slice includes indexOf concat at"):
		return []string{list, text}
	case among("map forEach filter find findIndex flatMap flat some every sort reduce join reverse append extend"):
		return []string{list}
	}
	return []string{text}
}
