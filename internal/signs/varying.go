package signs

import (
	"regexp"
	"strings"
	"sync"
	"time"
)

const (
	clockPattern = `\d\d:\d\d:\d\d(?:[.,]\d+)?(?: ?[AP]M)?(?:Z| ?(?:GMT|UTC)?[+-]\d\d:?\d\d| GMT| UTC)?` +
		`(?: \([A-Za-z ]+ Time\))?`
	dayPattern = `\d{4}-\d\d-\d\d[T ]|\d\d?/\d\d?/\d{4},? |` +
		`(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? (?:\d\d? \w{3}|\w{3} +\d\d?) (?:\d{4} )?`
	// TimePattern matches a time of day, with or without its date, a Unix time of these decades, or a short duration.
	TimePattern = `(?:` + dayPattern + `)?\d?(?:` + clockPattern + `)|` +
		`\b1[6-9]\d{8}(?:\d{3}|\.\d+)?\b|\b\d+(?:\.\d+)? ?ms\b`
)

type varyingPatterns struct{ time, id, labelledID, idName, timeName *regexp.Regexp }

var varying = sync.OnceValue(func() varyingPatterns {
	return varyingPatterns{
		time: regexp.MustCompile(TimePattern),
		// A UUID, a long hexadecimal number, a ULID.
		id: regexp.MustCompile(`(?i:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|\b[0-9a-f]{16,}\b)|` +
			`\b0[0-9A-HJKMNP-TV-Z]{25}\b`),
		labelledID: regexp.MustCompile(`((?:\b|_)(?:id|ID|Id)["']?(?:[:=] ?| )["']?)[\w-]*\d[\w-]*`),
		idName:     regexp.MustCompile(`(?:^|[_-])(?i:id|uuid|guid|etag|cursor)s?$|[a-z](?:Id|ID|Uuid|Cursor)s?$`),
		timeName: regexp.MustCompile(`(?i:timestamp|elapsed|latency|uptime|^took$|^[mca]?time$|^created$|^updated$|_at$)|` +
			`[a-z]At$`),
	}
})

// IDName says whether a member's name suggests an id that the server makes up.
func IDName(name string) bool { return varying().idName.MatchString(name) }

// TimeName says whether a member's name suggests that its number is a moment, or how long something took.
func TimeName(name string) bool { return varying().timeName.MatchString(name) }

// MaskVarying replaces what would probably differ if the text were made again: times, today's date and ids.
func MaskVarying(text, timeMask, idMask string) string {
	text = varying().id.ReplaceAllLiteralString(text, idMask)
	text = varying().time.ReplaceAllLiteralString(text, timeMask)
	for _, now := range []time.Time{time.Now(), time.Now().UTC()} {
		text = strings.ReplaceAll(text, now.Format(time.DateOnly), timeMask)
	}
	return varying().labelledID.ReplaceAllString(text, "${1}"+idMask)
}
