package marks

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/internal/signs"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// maxSentence is the length up to which an answer is the handler's own sentence, and not data that it passes on.
const maxSentence = 300

// Words returns what a call answered for a reader: its texts, or the message of its error.
func Words(x *scenario.Exchange) string {
	if x.Reply.IsError() {
		return x.Reply.Text("error", "message")
	}
	texts := []string{toolinfo.ResultText(x.Result())}
	for _, block := range jsonvalue.Array(x.Result(), "content") {
		texts = append(texts, jsonvalue.String(block, "resource", "text"))
	}
	return strings.TrimSpace(strings.Join(texts, "\n"))
}

// Text is Words, followed by the structured result.
func Text(x *scenario.Exchange) string {
	if structured := x.Result()["structuredContent"]; structured != nil {
		return Words(x) + "\n" + jsonvalue.Text(structured)
	}
	return Words(x)
}

// Stray returns the members of a handler's own object, if it returned that in place of a result and its SDK
// added an empty content. Otherwise it returns nil.
func Stray(x *scenario.Exchange) scenario.Object {
	result := x.Result()
	blocks, hasContent := result["content"].([]any)
	unfinished := result["task"] != nil || result["resultType"] != nil && result["resultType"] != "complete"
	if !hasContent || len(blocks) > 0 || result["structuredContent"] != nil || unfinished {
		return nil
	}
	stray := maps.Clone(result)
	for _, defined := range []string{"content", "structuredContent", "isError", "resultType", "_meta", "toolResult"} {
		delete(stray, defined)
	}
	maps.DeleteFunc(stray, func(_ string, value any) bool { return value == nil })
	if len(stray) == 0 {
		return nil
	}
	return stray
}

// Data returns an answer as a JSON object or array, from its text or else its structured result, or nil.
func Data(x *scenario.Exchange) any {
	if stray := Stray(x); stray != nil {
		return stray
	}
	words := Words(x)
	if strings.HasPrefix(words, "{") || strings.HasPrefix(words, "[") {
		if value, err := jsonvalue.Parse([]byte(words)); err == nil {
			return value
		}
	}
	structured := jsonvalue.Object(x.Result(), "structuredContent")
	for _, value := range structured {
		if _, isText := value.(string); !isText || len(structured) > 1 {
			return structured
		}
	}
	return nil // a lone text in an object is an SDK's wrapping
}

// FailureForm is the way in which a result without isError tells of a failure.
type FailureForm string

// The forms.
const (
	Labelled FailureForm = "labelled" // "Error: ..."
	Flagged  FailureForm = "flagged"  // {"success": false} or {"error": "..."}
	Phrased  FailureForm = "phrased"  // "Note 7 not found", "Cannot open ..."
)

var failurePhrase = regexp.MustCompile(`(?i)^\W{0,4}(error\b|failed\b|invalid |cannot |could not |unable to |` +
	`no such |` +
	`access denied|permission denied)|^[^\n{\[]{0,200}(not found|does ?n[o']t exist)[^\n]{0,80}$`)

// Failure says how a result without isError tells of a failure, or is empty.
func Failure(x *scenario.Exchange) FailureForm {
	if !x.Succeeded() {
		return ""
	}
	if toolinfo.WordsFailure(x.Result()) {
		return Labelled
	}
	words := Words(x)
	switch {
	case len(words) > 3*maxSentence:
	case flagsFailure(jsonvalue.Object(Data(x))):
		return Flagged
	case len(words) <= maxSentence && failurePhrase.MatchString(words):
		return Phrased
	}
	return ""
}

func flagsFailure(members scenario.Object) bool {
	for _, only := range members {
		if inner := jsonvalue.Object(only); len(members) == 1 && inner["result"] == "error" {
			return true // the outcome for the one thing that was named
		}
	}
	if members["success"] == true || members["id"] != nil {
		return false // a record of something that failed, such as a job
	}
	explained := jsonvalue.String(members, "error") != "" || jsonvalue.String(members, "error", "message") != ""
	flagged := members["success"] == false || members["ok"] == false
	return flagged || explained && len(members) <= 3 || members["status"] == "error" || members["result"] == "error"
}

// Worked says whether a call succeeded, in its words too.
func Worked(x *scenario.Exchange) bool { return x.Succeeded() && Failure(x) == "" }

// Answered says whether a read told what is there: it worked, or it said that the thing is missing.
func Answered(x *scenario.Exchange) bool {
	if Worked(x) {
		return len(Words(x)) > maxSentence || !signs.Passing(Words(x))
	}
	return x.Reply != nil && signs.NotThere(Words(x)) && !signs.Passing(Words(x))
}

var nothing = regexp.MustCompile(`(?i)^(\[\s*\]|\{\s*"\w+":\s*\[\s*\]\s*\}|no \w+( found| yet)?\.?)$`)

// Empty says whether a listing lists nothing.
func Empty(x *scenario.Exchange) bool { return x.Succeeded() && nothing.MatchString(Words(x)) }

// Done says whether a write worked, stayed within the server, and did not hedge.
func Done(x *scenario.Exchange) bool {
	words := Words(x)
	return Worked(x) && len(x.Upstream) == 0 && !signs.Hedged(words) && !signs.Passing(words)
}

var volatile = regexp.MustCompile(`\d{4}-\d\d-\d\d[T ][\d:.]+|\d\d?:\d\d:\d\d[.\d]*|\b1\d{9}(\d{3})?(\.\d+)?\b|` +
	`[\d.]+ ?[mµ]?s\b`)

// Fields breaks an answer into parts that can be compared, by JSON pointer or by line, without times and counters.
func Fields(x *scenario.Exchange) map[string]string {
	fields := map[string]string{}
	data := Data(x)
	if data == nil {
		for line := range strings.Lines(volatile.ReplaceAllString(Words(x), "")) {
			if !signs.Bookkeeping(line) {
				fields[strings.TrimSpace(line)] += "+"
			}
		}
		return fields
	}
	jsonvalue.Walk(data, func(path []string, value any) {
		isLeaf := jsonvalue.Object(value) == nil && jsonvalue.Array(value) == nil
		if isLeaf && !slices.ContainsFunc(path, signs.Bookkeeping) {
			fields[jsonvalue.Pointer(path)] = volatile.ReplaceAllString(jsonvalue.Text(value), "")
		}
	})
	return fields
}

// Alike says whether calls all worked, and have the same Fields.
func Alike(first *scenario.Exchange, others ...*scenario.Exchange) bool {
	fields := Fields(first)
	return Worked(first) && !slices.ContainsFunc(others, func(x *scenario.Exchange) bool {
		return !Worked(x) || !maps.Equal(fields, Fields(x))
	})
}

// Items returns what a listing lists: the members of its longest JSON array, or else its lines that hold a mark.
func Items(x *scenario.Exchange) (items []string) {
	var longest []any
	jsonvalue.Walk(Data(x), func(path []string, value any) {
		withinItem := slices.ContainsFunc(path, isIndex)
		if array := jsonvalue.Array(value); !withinItem && len(array) > len(longest) {
			longest = array
		}
	})
	for _, item := range longest {
		items = append(items, identity(item))
	}
	if longest != nil {
		return items
	}
	sent := Sent(x)
	for line := range strings.Lines(Words(x)) {
		found := slices.DeleteFunc(In(line), func(mark string) bool { return slices.Contains(sent, mark) })
		if len(found) > 0 {
			items = append(items, found[0])
		}
	}
	return items
}

// identity tells an item from the others, whatever its rank or its place on the page.
func identity(item any) string {
	if id := jsonvalue.Get(item, "id"); id != nil {
		return "id " + jsonvalue.Text(id)
	}
	if found := In(item); len(found) > 0 {
		return strings.Join(found, " ")
	}
	members := maps.Clone(jsonvalue.Object(item))
	if members == nil {
		return jsonvalue.Text(item)
	}
	maps.DeleteFunc(members, func(name string, _ any) bool { return signs.Bookkeeping(name) || name == "index" })
	return jsonvalue.Text(members)
}

var cursorMember = regexp.MustCompile(`(?i)["']?\b((?:next\w*(?:cursor|token))|(?:next )?cursor|` +
	`continuation\w*)["']?\s*[:=]\s*["']?` +
	`([^\s"',}]+)`)

// NextCursor returns a pattern whose group is the cursor for the page after this one, or "" if there is none.
func NextCursor(x *scenario.Exchange) string {
	for _, match := range cursorMember.FindAllStringSubmatch(Words(x), -1) {
		if value := match[2]; value != "null" && value != "None" {
			return `\b` + regexp.QuoteMeta(match[1]) + `["']?\s*[:=]\s*["']?([^\s"',}]+)`
		}
	}
	return ""
}

// Stored returns the files that a watched call created, changed or deleted, without logs, caches and the like.
func Stored(x *scenario.Exchange) (paths []string) {
	for _, change := range x.Files {
		folder, name := path.Split(change.Path)
		aside := signs.SideFile(name) || strings.Contains(folder, "cache") || strings.Contains(folder, "/logs/")
		if !aside && (!change.Folder || In(name) != nil) {
			paths = append(paths, change.Path)
		}
	}
	return paths
}

// Form returns the words of an answer without the values that the call sent, and without times.
func Form(x *scenario.Exchange) string {
	words := volatile.ReplaceAllString(Words(x), "")
	jsonvalue.Walk(toolinfo.Arguments(x.Sent), func(_ []string, value any) {
		if text := strings.Trim(jsonvalue.Text(value), `"`); text != "" && !strings.ContainsAny(text[:1], "{[") {
			echo := regexp.MustCompile(`(^|\W)` + regexp.QuoteMeta(text) + `(\W|$)`)
			words = echo.ReplaceAllString(words, "$1$2")
		}
	})
	return words
}
