package signs

import (
	"regexp"
	"slices"
	"strings"
)

// Verb is what a tool does to the things that a server keeps.
type Verb string

// The verbs.
const (
	Reads Verb = "read"
	Adds  Verb = "create"
	// Puts stores under a name, whether or not something is there.
	Puts    Verb = "put"
	Changes Verb = "change"
	// Moves takes something to another name or out of sight, and Copies leaves it where it is too.
	Moves   Verb = "move"
	Copies  Verb = "copy"
	Deletes Verb = "delete"
	// Acts is any other tool.
	Acts Verb = "act"
)

// Verbs lists them all.
var Verbs = []Verb{Reads, Adds, Puts, Changes, Moves, Copies, Deletes, Acts}

var verbByWord = func() map[string]Verb {
	byWord := map[string]Verb{}
	for verb, words := range map[Verb]string{
		Reads: "get list ls read search find lookup show describe count view fetch retrieve recall query browse " +
			"cat grep diff status info tree inspect validate check return display select",
		Adds:    "create add new insert append make init register post record remember commit log",
		Puts:    "write set put save store upsert upload",
		Changes: "update edit modify patch change replace",
		Moves:   "move rename archive close complete finish trash hide checkout switch stash reset restore undo",
		Copies:  "copy duplicate clone",
		Deletes: "delete remove drop destroy erase forget rm unlink purge wipe clear",
	} {
		for word := range strings.FieldsSeq(words) {
			byWord[word] = verb
		}
	}
	return byWord
}()

var nameParts = regexp.MustCompile(`[A-Z]{2,}s?\b|[A-Z]?[a-z]+|[A-Z]+`)

// Stems splits a name or a sentence into its words, in lower case and without the s of a plural or a verb.
func Stems(text string) []string {
	stems := nameParts.FindAllString(strings.ReplaceAll(text, "_", " "), -1)
	for i, word := range stems {
		stems[i] = stem(strings.ToLower(word))
	}
	return stems
}

func stem(word string) string {
	ends := func(suffixes ...string) bool {
		return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(word, suffix) })
	}
	switch {
	case len(word) <= 2 || ends("ss", "us"):
		return word
	case ends("ies"):
		return strings.TrimSuffix(word, "ies") + "y"
	case ends("ches", "shes", "xes"):
		return strings.TrimSuffix(word, "es")
	}
	return strings.TrimSuffix(word, "s")
}

var joiningWords = strings.Fields("to from in into by of for with on at as and or")

// Purpose guesses from a tool's name, and failing that from the first word of its description, what it does and
// to which thing. The thing is in words, such as "sheet", "row" for delete_sheet_rows.
func Purpose(name, description string) (verb Verb, thing []string) {
	words := Stems(name)
	at := slices.IndexFunc(words, func(word string) bool { return verbByWord[word] != "" })
	opening := Stems(description[:min(len(description), 40)])
	described := len(opening) > 0 && verbByWord[opening[0]] != ""
	switch {
	case at < 0 && described:
		return verbByWord[opening[0]], words
	case at < 0:
		return Acts, words
	}
	verb, thing = verbByWord[words[at]], words[at+1:]
	if end := slices.IndexFunc(thing, func(word string) bool { return slices.Contains(joiningWords, word) }); end >= 0 {
		if second := thing[min(end+1, len(thing)-1)]; verb == Reads && verbByWord[second] != "" && thing[end] != "by" {
			return verbByWord[second], thing[min(end+2, len(thing)):] // search_and_replace
		}
		thing = thing[:end]
	}
	if len(thing) > 0 {
		return verb, thing
	}
	// At the end of a name, as in git_log and task_list, these words are mostly nouns.
	if described && verbByWord[opening[0]] == Reads {
		verb = Reads
	}
	return verb, words[:at]
}

var pastWords = strings.Fields("history audit log journal event activity recent trash deleted archive archived " +
	"revision version changelog stat statistic metric usage cache diff backup undo reflog timeline")

// KeepsThePast says whether a tool or a field of this name may rightly show what was tried, read or deleted.
func KeepsThePast(name string) bool {
	return slices.ContainsFunc(Stems(name), func(word string) bool { return slices.Contains(pastWords, word) })
}

var bookkeepingWords = strings.Fields("time timestamp date at ago age elapsed duration took uptime now updated " +
	"modified accessed access last seen count counter hit view viewed read call request etag rev score rank " +
	"relevance strength remaining quota mtime atime expire ttl")

// Bookkeeping says whether a field or a line is likely to change by being looked at, or with time.
func Bookkeeping(name string) bool {
	return KeepsThePast(name) ||
		slices.ContainsFunc(Stems(name), func(word string) bool { return slices.Contains(bookkeepingWords, word) })
}

var sideFile = regexp.MustCompile(`(?i)(^|[^a-z])(logs?|cache[sd]?|lock|pid|te?mp|history|audit|stats|metrics|` +
	`telemetry|` +
	`pyc|shm|bak)([^a-z]|$)`)

// SideFile says whether a file of this name is a log, a cache or the like, and so holds nothing that a user stored.
func SideFile(name string) bool { return sideFile.MatchString(name) }
