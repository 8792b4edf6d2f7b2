package fuzz

import (
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/mcp-shakedown/shakedown/internal/mcp/generate"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/signs"
	"github.com/mcp-shakedown/shakedown/scenario"
)

const (
	maxFinds        = 48
	maxHarvestBytes = 4096
	maxFindBytes    = 400

	pathKey = "path"
	uriKey  = "uri"
	// own begins the keys of what the episode itself created.
	own = "own "

	absolutePath = `((?:[A-Z]:\\|/)[\w.@+-][^\s"',:;()]*)`
)

// find is a value that a later call might need.
type find struct {
	// text holds the link that stands for the value.
	text  string
	value any
	// keys say what the value is, such as "noteid" and "id".
	keys []string
}

// usable says whether a harvested value may be sent on.
func usable(value any, trace *scenario.Trace) bool {
	text, isText := value.(string)
	if !isText {
		_, isNumber := value.(json.Number)
		return isNumber
	}
	// The run's own scratch folder may lie anywhere.
	if roots := trace.Vars[scenario.VarRoots]; roots != "" && strings.HasPrefix(text, roots) {
		return true
	}
	return text != "" && text != "/" && len(text) <= maxFindBytes && !generate.HasPlaceholder(text) && !generate.Foreign(text) &&
		!slices.ContainsFunc(trace.Credentials, func(secret string) bool {
			return strings.Contains(text, secret) || len(text) >= 8 && strings.Contains(secret, text)
		})
}

type textPatterns struct{ path, allowed, uri, labelled, uuid, listed *regexp.Regexp }

var patterns = sync.OnceValue(func() textPatterns {
	return textPatterns{
		path:     regexp.MustCompile(`(?:^|[\s"'(=])` + absolutePath),
		allowed:  regexp.MustCompile(`(?i:\b(?:allowed|permitted) (?:dir|folder|path|root|repo|work|base)\w*|must be (?:in|within|inside|under)|restricted to)[\s:"'(\[]+` + absolutePath),
		uri:      regexp.MustCompile(`\b([a-z][a-z0-9+.-]*://[^\s"'<>),]*[\w/])`),
		labelled: regexp.MustCompile(`(?i)\b([a-z_]+)(?: *[:=] *#?["']?| +#| +["']|\b +)([\w-]+)`),
		uuid:     regexp.MustCompile(`([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})`),
		listed:   regexp.MustCompile(`(?m)^(?:\[\w+\] +|[-*] +|\pS+ +)?([\w][\w.@+-]*(?: [\w.@+-]+)?)/?(?: {2,}.*| \(.*)?$`),
	}
})

// reaper collects the finds of one call.
type reaper struct {
	tool  *tool
	trace *scenario.Trace
	step  int
	sent  string
	// folder is the path that a reading call was given, as written and as sent.
	folder, folderSent string
	finds              []find
}

func (e *episode) findsOf(step int, trace *scenario.Trace) []find {
	x, made := e.exchanges[step], e.calls[step]
	r := &reaper{tool: e.byName[made.Tool], trace: trace, step: step, sent: jsonvalue.Text(x.Sent.Get("params", "arguments"))}
	if !x.Succeeded() {
		r.refusal(x)
		return r.finds
	}
	if structured := x.Result()["structuredContent"]; structured != nil {
		r.walk(structured, nil, func(at []string, _ string, _ any) link {
			return link{step, "/result/structuredContent" + jsonvalue.Pointer(at), ""}
		})
	}
	for _, slot := range r.tool.schema.Slots(made.Arguments) {
		sent := jsonvalue.Get(x.Sent.Get("params", "arguments"), slot.Path...)
		switch text, isText := slot.Value.(string); {
		case !isText || !slot.IsOpen() || slot.IsAddress():
		case r.tool.reads && slot.IsPath():
			r.folder, r.folderSent = text, jsonvalue.String(sent)
		case !r.tool.reads && (!isLinked(text) || slot.IsPath() && !strings.HasSuffix(text, "›")):
			// A link to the request keeps the creating step in every reproducer that needs it.
			r.add(link{step, "/request/params/arguments" + jsonvalue.Pointer(slot.Path), ""}, sent, slot.Path, slot.IsPath())
		}
	}
	blocks := jsonvalue.Array(x.Result(), "content")
	for i, block := range blocks[:min(len(blocks), 4)] {
		pointer := "/result/content/" + strconv.Itoa(i)
		r.add(link{step, pointer + "/uri", ""}, jsonvalue.Get(block, "uri"), []string{uriKey}, false)
		r.add(link{step, pointer + "/resource/uri", ""}, jsonvalue.Get(block, "resource", "uri"), []string{uriKey}, false)
		r.text(pointer+"/text", jsonvalue.String(block, "text"))
	}
	return r.finds
}

// refusal takes only the folder that a refusal calls allowed. Its other paths may be the server's own source.
func (r *reaper) refusal(x *scenario.Exchange) {
	text, pointer := jsonvalue.Clip(responseText(x), maxHarvestBytes), "/result/content/0/text"
	if !strings.ContainsAny(text, `/\`) {
		return
	}
	if x.Result() == nil {
		pointer = "/error/message"
	}
	if match := patterns().allowed.FindStringSubmatch(text); match != nil && !strings.Contains(r.sent, match[1]) {
		r.add(link{r.step, pointer, patterns().allowed.String()}, match[1], []string{pathKey}, false)
	}
}

func isAbsolute(text string) bool {
	return strings.HasPrefix(text, "/") || len(text) > 2 && text[1:3] == `:\`
}

// add keeps a value under the keys of its place.
func (r *reaper) add(l link, value any, at []string, isPath bool) {
	if len(r.finds) >= maxFinds || strings.ContainsAny(l.pointer, " ›") || !usable(value, r.trace) {
		return
	}
	text, _ := value.(string)
	keys := keysOf(r.tool, at)
	if slices.ContainsFunc(keys, signs.MentionsSecret) {
		return
	}
	switch made := generate.OwnNameAt(text) >= 0; {
	case made && strings.HasPrefix(l.pointer, "/request") && isPath:
		keys = []string{own + pathKey}
	case made:
		return // an echo, or the file of another case, which a fresh folder lacks
	case r.tool.reads && strings.Contains(r.sent, ":"+jsonvalue.Text(value)):
		return // an echo
	case isAbsolute(text) || isPath:
		// A report on a file may begin with its path.
		keys = []string{pathKey}
		if strings.Contains(text, "..") || strings.Contains(text, ": ") || strings.Contains(text, "\n") {
			return
		}
	case strings.Contains(text, "://"):
		keys = []string{uriKey}
	case !generate.Harmless(text) || strings.Contains(text, "\n") && r.tool.reads:
		return
	case !r.tool.reads:
		for _, key := range keys {
			keys = append(keys, own+key)
		}
	}
	r.keep(find{l.String(), value, keys})
}

func (r *reaper) keep(f find) {
	if len(r.finds) < maxFinds && !slices.ContainsFunc(r.finds, func(other find) bool { return other.value == f.value && other.keys[0] == f.keys[0] }) {
		r.finds = append(r.finds, f)
	}
}

var synonyms = map[string]string{"content": "text", "body": "text", "uuid": "id", "identifier": "id", "url": uriKey}

// keysOf names a place from the most exact to the most general: the id in a note is a "noteid", and an "id".
func keysOf(t *tool, at []string) (keys []string) {
	var names [][]string
	for _, name := range at {
		if words := generate.Words(name); len(words) > 0 && (name[0] < '0' || name[0] > '9') {
			names = append(names, words)
		}
	}
	if names == nil {
		return []string{t.noun}
	}
	words := names[len(names)-1]
	last := words[len(words)-1]
	if synonym := synonyms[last]; synonym != "" {
		last = synonym
	}
	if len(words) > 1 {
		return []string{strings.Join(words[:len(words)-1], "") + last, last}
	}
	if len(names) > 1 {
		parent := names[len(names)-2]
		keys = append(keys, parent[len(parent)-1]+last)
	}
	return append(keys, t.noun+last, last)
}

var identifying = []string{"id", "name", "key", "handle", "slug", "cursor", "token"}

// wants lists the keys of the finds that would suit a slot, the best first.
func (t *tool) wants(slot generate.Slot) []string {
	_, isText := slot.Value.(string)
	switch {
	case !slot.IsOpen() || slot.Pinned() && !slot.IsAddress():
		return nil
	case slot.IsPath() && t.reads:
		return []string{pathKey, own + pathKey}
	case slot.IsPath():
		return []string{own + pathKey, pathKey}
	}
	keys := keysOf(t, slot.Path)
	last := keys[len(keys)-1]
	switch {
	case slot.IsAddress() && last == uriKey && !t.destroys:
		return []string{uriKey}
	case slot.IsAddress() || !isText && !slices.Contains(identifying, last) && last != "number":
		return nil
	case last == "query" || last == "search":
		keys = append(keys, "name", "text")
	case !slices.Contains(identifying, last):
		keys = append(keys, last+"id", last+"name")
		for _, word := range generate.Words(slot.Description()) {
			if word == "id" || word == "name" {
				keys = append(keys, word)
			}
		}
	}
	// What the episode made is sure to exist on a fresh server, and is all that a destructive tool gets.
	wants := make([]string, 0, 2*len(keys))
	for _, key := range keys {
		wants = append(wants, own+key)
		if !t.destroys {
			wants = append(wants, key)
		}
	}
	return wants
}

// walk visits the scalars of a value, and the first few items of each array.
func (r *reaper) walk(value any, at []string, locate func(at []string, key string, value any) link) {
	switch v := value.(type) {
	case map[string]any:
		for _, key := range jsonvalue.Keys(v) {
			if len(at) < 8 && len(r.finds) < maxFinds {
				r.walk(v[key], append(slices.Clip(at), key), locate)
			}
		}
	case []any:
		for i, item := range v[:min(len(v), 3)] {
			r.walk(item, append(slices.Clip(at), strconv.Itoa(i)), locate)
		}
	case string, json.Number:
		key := ""
		if len(at) > 0 {
			key = at[len(at)-1]
		}
		if text, _ := v.(string); key == "name" {
			r.inFolder(text)
		}
		if l := locate(at, key, v); l.pointer != "" {
			r.add(l, v, at, key == pathKey)
		}
	}
}

// inFolder joins a name in a listing to the folder that was listed. The name is taken literally,
// since it was there before the run.
func (r *reaper) inFolder(name string) {
	if r.folder != "" && usable(name, r.trace) && !strings.Contains(name, generate.OwnPrefix) && !strings.ContainsAny(name, `/\`) && name[0] != '.' &&
		usable(path.Join(r.folderSent, name), r.trace) {
		r.keep(find{strings.TrimRight(r.folder, "/.") + "/" + name, path.Join(r.folderSent, name), []string{pathKey}})
	}
}

// text harvests a text result: as JSON if it is that, or else by the look of its words.
func (r *reaper) text(pointer, text string) {
	if strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[") {
		if len(text) > 16*maxHarvestBytes {
			return
		}
		if value, err := jsonvalue.Parse([]byte(text)); err == nil {
			r.embeddedJSON(pointer, text, value)
			return
		}
	}
	if len(text) > maxHarvestBytes {
		text = text[:strings.LastIndexAny(text[:maxHarvestBytes], " \n")+1]
	}
	for _, each := range []struct {
		key, clue string
		pattern   *regexp.Regexp
	}{{pathKey, `/\`, patterns().path}, {uriKey, ":", patterns().uri}, {"id", "-", patterns().uuid}} {
		if !strings.ContainsAny(text, each.clue) {
			continue
		}
		if match := each.pattern.FindStringSubmatch(text); match != nil && !strings.Contains(r.sent, match[1]) {
			r.add(link{r.step, pointer, each.pattern.String()}, match[1], []string{each.key}, false)
		}
	}
	if r.folder != "" {
		for _, match := range patterns().listed.FindAllStringSubmatch(text, 12) {
			if r.tool.lists {
				r.inFolder(match[1])
			}
		}
		return
	}
	r.labelled(pointer, text[:min(len(text), 600)])
}

// embeddedJSON reaches a member by a pattern, which finds the first of its name.
func (r *reaper) embeddedJSON(pointer, text string, value any) {
	seen := map[string]bool{}
	r.walk(value, nil, func(_ []string, key string, value any) link {
		_, isNumber := value.(json.Number)
		if seen[key] || !strings.Contains(text, `"`+key+`"`) || !isNumber && jsonvalue.Text(value) != `"`+jsonvalue.String(value)+`"` {
			return link{}
		}
		seen[key] = true
		if isNumber {
			return link{r.step, pointer, `"` + regexp.QuoteMeta(key) + `"\s*:\s*(?P<number>-?\d+)`}
		}
		return link{r.step, pointer, `"` + regexp.QuoteMeta(key) + `"\s*:\s*"([^"\\]+)"`}
	})
}

// labelled finds words such as the last in "id: x7", "ticket #12" and "opened session s_4f9".
func (r *reaper) labelled(pointer, text string) {
	seen := map[string]bool{}
	for from := 0; from < len(text); {
		at := patterns().labelled.FindStringSubmatchIndex(text[from:])
		if at == nil {
			return
		}
		label, lead, value := text[from+at[2]:from+at[3]], text[from+at[2]:from+at[4]], text[from+at[4]:from+at[5]]
		from += at[4]
		named, numbered := slices.Contains(identifying, keysOf(r.tool, []string{label})[1]), strings.ContainsAny(value, "0123456789_")
		if r.tool.reads && strings.Trim(value, "0123456789") == "" {
			numbered = false // a bare number in a report is mostly an amount
		}
		if seen[lead] || !named && !numbered && !strings.HasSuffix(lead, "#") || strings.Contains(r.sent, value) && len(value) > 3 {
			continue
		}
		place := []string{label}
		seen[lead] = true
		if !named && !strings.ContainsAny(lead, ":=") {
			place = append(place, "id")
		}
		r.add(link{r.step, pointer, `\b` + regexp.QuoteMeta(lead) + `([\w-]+)`}, value, place, false)
		if number, err := strconv.Atoi(value); err == nil {
			r.add(link{r.step, pointer, `\b` + regexp.QuoteMeta(lead) + `(?P<number>\d+)`}, json.Number(strconv.Itoa(number)), place, false)
		}
	}
}
