package signs

import (
	"regexp"
	"sync"
)

// wording compiles a pattern when it is first needed, and matches in any case.
func wording(pattern string) func(text string) bool {
	compiled := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)` + pattern) })
	return func(text string) bool { return compiled().MatchString(text) }
}

// What a tool's answer or description says of the outcome. Each is used to hold back a finding, unless it says
// otherwise, so a match too many costs no more than a missed defect.
var (
	// NotThere tells that the thing asked for is not there. It is used to support a finding.
	NotThere = wording(`not found|no such|(does ?n[o']t|not) exist|ENOENT|could ?n[o']t find|cannot find|` +
		`\bno \w+ (with|named|called|found)\b|\bunknown \w+`)
	// CannotWrite tells that a file or a database is closed to writing. It is used for advice.
	CannotWrite = wording(`read.?only|permission denied|not permitted|\bE(ACCES|ROFS|PERM)\b|unable to open database`)
	// Passing tells of a failure that will be over soon, such as a rate limit.
	Passing = wording(`rate.?limit|too many|try again|retry|slow down|throttl|quota|busy|locked|temporar|timed? ?out|` +
		`unavailable|\b429\b`)
	// Hedged tells that a write which succeeded was not carried out, or not yet.
	Hedged = wording(`dry.?run|preview|pending|queued|scheduled|propos|confirm|approv|already|skipp|ignor|unchanged|` +
		`no change|nothing|\bnot\b|n't\b|\bno \w+|\b0 \w+|(deleted|removed|updated|affected|changed|replaced)\w*\W{1,4}(0|` +
		`false)\b|` +
		`would |will be|cancel|abort|declin|eventual|asynchron|^\W*false\W*$`)
	// Soft tells that what is deleted is kept, and can still be seen.
	Soft = wording(`soft|archiv|trash|recycl|tombstone|inactive|deactivat|\bmark(s|ed)?\b|restor|recover|deleted|` +
		`removed|cancel`)
	// KeepsDeleted is Soft for the words of the deleting tool itself, which will speak of deleting in any case.
	KeepsDeleted = wording(`soft|archiv|trash|recycl|tombstone|inactive|deactivat|\bmark(s|ed)?\b|restor|recover`)
	// Partial tells that a call which failed did a part of its work.
	Partial = wording(`partial|\b\d+ of \d+\b|succeeded|\b[1-9]\d* (\w+ )?(created|added|saved|imported|inserted)|` +
		`(created|added|saved|imported|inserted)\W{1,3}[1-9]|\b(was|were) (created|added|saved)|not atomic|best.effort`)
	// Replaces tells that a tool puts its arguments in the place of what was stored.
	Replaces = wording(`overwrit|replac|upsert|or update|updates? (it|an existing|the existing|if)`)
	// Normalizes tells that a tool does not store a text as it gets it.
	Normalizes = wording(`normali[sz]|saniti[sz]|slug|ascii|transliterat|\bstrip|summari[sz]|template|escape sequence`)
	// ToleratesMissing tells that a tool succeeds when there is nothing to act on.
	ToleratesMissing = wording(`idempotent|if (it |they |one )?(exists?|present|any)|silently|no.?op|even if|ignor|` +
		`upsert|or (create|update)|creat\w+ (it|one|if)|(does|do) ?n[o']t exist`)
	// Expires tells that what is stored is meant to go again.
	Expires = wording(`in.memory|ephemeral|temporary|session|\bttl\b|expir|unsaved|cache`)
)

// uncaught holds, besides the type errors, what an SDK passes on when a handler lets an exception escape.
// Python's SDKs send only str(e), which for a KeyError is the bare key.
var uncaught = sync.OnceValue(func() *regexp.Regexp {
	const wrapping = `^(?:Error (?:executing|calling) tool '?[\w.-]+'?: ?|Error: |MCP error -32603: )?`
	return regexp.MustCompile(wrapping + `(?:'[^'\n]*'|None|undefined|null|\[object Object\])\s*$|` +
		`^Error (?:executing|calling) tool '?[\w.-]+'?(?:: ?-?\d*)?\s*$|` +
		`(?:list|tuple|string) index out of range|unsupported operand type|not supported between instances|` +
		`values to unpack|can only concatenate|indices must be integers|is not JSON serializable|unhashable type|` +
		`has no len\(\)|arg(?:ument)? is an empty sequence|iterable argument is empty|name '\w+' is not defined|` +
		`Incorrect number of bindings|Error binding parameter|Cannot operate on a closed|created in a thread can only|` +
		`Do not know how to serialize|Converting circular structure|Cannot convert undefined or null|` +
		`Assignment to constant|before initialization|assignment to entry in nil map|sql: Scan error|` +
		`\b(?:KeyError|IndexError|AttributeError|UnboundLocalError|ZeroDivisionError)\b`)
})

// Uncaught says whether a failure's text is an exception that no handler meant to raise.
func Uncaught(text string) bool { return TypeError(text) || uncaught().MatchString(text) }

var debugForm = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\[object (?:Object|Promise|Map|Set)\]|<(?:[\w.]+|(?:coroutine|` +
		`generator) object [\w.<>]+?)` +
		`(?: object)? at 0x[0-9a-fA-F]+>|<[a-z_]\w*(?:\.\w+)*\.[A-Z]\w* ["'][^<>\n]*>|` +
		`\b(?:[a-z]\w*\.){2,}[A-Z]\w*@[0-9a-f]{6,8}\b|` +
		`%!\w\(|\b0xc000[0-9a-f]{6}\b`)
})

// DebugForm returns the first thing in a text that a language printed for want of a way to show an object, or "".
func DebugForm(text string) string {
	if !containsAny(text, "[object ", "<", "@", "%!", "0xc000") {
		return ""
	}
	return debugForm().FindString(text)
}
