package generate

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
)

type kind uint8

const (
	plain kind = iota
	// address is a URL, a host or a mailbox: something that the server might contact.
	address
	portNumber
	filePath
	// duration sets how long a call takes, and quantity how much work it does.
	duration
	quantity
)

// Hint is what a member's name and description say of its value.
type Hint struct {
	kind kind
	// name is the member's in lower case, and format the kind of text that it suggests.
	name, format string
	// pinned members are always sent, because their default is slow or lies on another host.
	pinned bool
	// absolute is true of a path that is said to be so.
	absolute bool
}

// IsPath says whether the value names a file or a folder.
func (h Hint) IsPath() bool { return h.kind == filePath }

// IsAddress says whether the server might contact the value.
func (h Hint) IsAddress() bool { return h.kind == address || h.kind == portNumber }

// IsPort says whether the value is the number of a port.
func (h Hint) IsPort() bool { return h.kind == portNumber }

// IsQuantity says whether the value sets how much work a call does.
func (h Hint) IsQuantity() bool { return h.kind == quantity }

// Pinned says whether the value must stay as it is, lest the server wait or use a default on another host.
func (h Hint) Pinned() bool { return h.pinned || h.kind == duration }

func (h Hint) takesExamples() bool { return h.kind != duration && !h.IsAddress() }

// tolerates says whether an example keeps the work small, and clear of the user's own files.
func (h Hint) tolerates(example any) bool {
	if text, isText := example.(string); isText && (h.format == "json" || h.format == "json-list") {
		return json.Valid([]byte(text))
	}
	number, _ := jsonvalue.Float(example)
	return h.kind != filePath && (h.kind != quantity || number <= maxQuantity)
}

// maxQuantity is the most that is ever asked for of a count, a size or a depth.
const maxQuantity = 1000

// usual is where ordinary numbers lie.
func (h Hint) usual(declared bounds) bounds {
	switch {
	case h.kind == quantity && declared.high <= 100:
		return bounds{0, 100}
	case h.kind == quantity:
		return bounds{0, 20}
	case h.name == "year":
		return bounds{1970, 2040}
	case strings.HasPrefix(h.name, "lat"), strings.HasPrefix(h.name, "lon"), h.name == "lng":
		return bounds{-90, 90}
	case declared.high-declared.low <= 1e6:
		return declared
	}
	return bounds{-99, 999}
}

// Words splits a name in any casing into its words, in lower case and singular.
func Words(name string) (all []string) {
	var spaced strings.Builder
	previous := ' '
	for _, r := range name {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		previous = r
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) {
			r = ' '
		}
		spaced.WriteRune(unicode.ToLower(r))
	}
	for word := range strings.FieldsSeq(spaced.String()) {
		if stem, plural := strings.CutSuffix(word, "ies"); plural {
			word = stem + "y"
		} else if len(word) > 2 && !strings.HasSuffix(word, "ss") && !strings.HasSuffix(word, "us") {
			word = strings.TrimSuffix(word, "s")
		}
		all = append(all, word)
	}
	return all
}

// formatsByWord says which text a word in a name asks for.
var formatsByWord = sync.OnceValue(func() map[string]string {
	byWord := map[string]string{}
	for format, list := range map[string]string{
		"uri":       "url uri href link endpoint webhook website site homepage callback proxy origin remote feed baseurl dsn",
		"authority": "host hostname server domain ip addr address fqdn broker",
		"email":     "email mail mailto recipient cc bcc sender",
		"path":      "path file filename filepath dir directory folder dirname cwd workdir root source destination dest src dst repo repository",
		"port":      "port", "uuid": "uuid guid", "date": "date day birthday", "date-time": "datetime timestamp since until after before at",
		"clock": "time", "timezone": "timezone tz zone", "semver": "version semver", "base64": "base64 b64 blob", "colour": "color colour",
		"language": "lang language locale", "country": "country", "currency": "currency", "city": "city location", "sql": "sql",
		"command": "command cmd shell script", "glob": "glob pattern", "regex": "regex regexp", "json": "json", "mime": "mime mimetype",
		"expression": "expression expr formula", "identifier": "id key slug name username",
	} {
		for word := range strings.FieldsSeq(list) {
			byWord[word] = format
		}
	}
	return byWord
})

var quantityWords = strings.Fields("n k count size limit length len depth level step time repeat repetition iteration round num number " +
	"max min maximum total width height page head tail line amount quantity byte row item result retry attempt precision power exponent top")

var describedFormats = []struct{ phrase, format string }{
	{"json array", "json-list"}, {"json list", "json-list"}, {"json string", "json"}, {"json object", "json"},
	{"json-encoded", "json"}, {"json encoded", "json"}, {"json format", "json"}, {"as json", "json"}, {"stringified json", "json"},
	{" url", "uri"}, {" uri", "uri"}, {"http", "uri"}, {"hostname", "authority"}, {"ip address", "authority"}, {"domain name", "authority"},
	{"email address", "email"}, {"e-mail address", "email"}, {"path", "path"}, {"file name", "path"}, {"filename", "path"},
	{"uuid", "uuid"}, {"iana", "timezone"}, {"hh:mm", "clock"}, {"8601", "date-time"}, {"3339", "date-time"}, {"yyyy-mm-dd", "date"},
	{"base64", "base64"}, {" sql", "sql"},
}

func hintOf(name string, property *node) Hint {
	h, parts := Hint{name: strings.ToLower(name)}, Words(name)
	f := facts{}.gather([]*node{property}, func(each fork) *node { return each.branches[0] })
	description := ""
	for _, n := range f {
		description, h.pinned = description+" "+strings.ToLower(n.description), h.pinned || n.foreignDefault
	}
	if len(parts) > 0 {
		h.format = formatsByWord()[parts[len(parts)-1]]
	}
	// These words may head a name, as in url_to_fetch and fileName.
	for _, part := range parts {
		if format := formatsByWord()[part]; (h.format == "" || parts[len(parts)-1] == "name") &&
			slices.Contains([]string{"url", "uri", "host", "domain", "path", "file", "dir", "directory"}, part) {
			h.format = format
		}
	}
	for _, described := range describedFormats {
		// A path may well be described as a URL, while a glob is only described with paths.
		pathAsURL := h.format == "path" && described.format == "uri" && !strings.Contains(description, "path")
		open := h.format == "" || h.format == "clock" || pathAsURL
		if open && strings.Contains(description, described.phrase) {
			h.format = described.format
			break
		}
	}
	for _, n := range f {
		if format := canonicalFormat(n.format); format != "" {
			h.format = format
		}
	}
	if h.pinned && h.format == "" {
		h.format = "uri"
	}
	allowed, _ := f.types()
	numeric := allowed&numberType != 0 && allowed&stringType == 0
	switch {
	case h.format == "port":
		h.kind = portNumber
	case numeric && toolinfo.IsTimeParameter(name):
		h.kind, h.pinned = duration, true
	case numeric && slices.ContainsFunc(parts, func(part string) bool { return slices.Contains(quantityWords, part) }):
		h.kind = quantity
	case numeric:
	case isAddressFormat(h.format):
		h.kind = address
	case h.format == "path":
		h.kind, h.absolute = filePath, slices.Contains(parts, "absolute") || strings.HasPrefix(description, " absolute") ||
			strings.Contains(description, "must be absolute")
	case h.format == "duration" || allowed == anyType && toolinfo.IsTimeParameter(name):
		h.kind = duration
	}
	return h
}

var quotation = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("(?:^|[\\s(,])(?:'([^'\n]{1,60})'|\"([^\"\n]{1,60})\"|`([^`\n]{1,60})`)|(?:e\\.g\\.|[Ee]xample),?:? +([\\w/+-]+(?:[.:]\\w+)*)")
})

// embeddedJSON returns the first object or list that a description of a text of JSON shows, or "".
func embeddedJSON(description string) string {
	if !strings.Contains(description, "JSON") {
		return ""
	}
	for at, r := range description[:min(len(description), 2000)] {
		var example json.RawMessage
		if (r == '{' || r == '[') && json.NewDecoder(strings.NewReader(description[at:])).Decode(&example) == nil {
			return string(example)
		}
	}
	return ""
}

// quotedIn returns the values that a description mentions.
func quotedIn(description string) (values []any) {
	if !strings.ContainsAny(description, "'\"`") && !strings.Contains(description, "e.g.") && !strings.Contains(description, "xample") {
		return nil
	}
	if example := embeddedJSON(description); example != "" {
		values = append(values, example)
	}
	for _, match := range quotation().FindAllStringSubmatch(description, 12) {
		values = append(values, strings.Join(match[1:], ""))
	}
	return values
}
