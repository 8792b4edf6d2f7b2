package generate

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// OwnPrefix begins the name of every file that is made up, so that none is a file of the user's.
const OwnPrefix = "shakedown-"

// None of the words is a command, in case a tool runs its argument.
var words = strings.Fields("alpha report notes draft budget garden river meeting project summary hello world Zoë 東京 café invoice orange seven")

func token(c Chooser) string { return strconv.FormatInt(int64(c.Intn(1<<30)), 36) }

func slug(c Chooser) string { return Pick(c, words[:12]) + token(c) }

func phrase(c Chooser) string {
	switch c.Intn(8) {
	case 0:
		return strings.TrimSuffix("a"+token(c), "0")
	case 1:
		return strconv.Itoa(c.Intn(100_000))
	case 2:
		return Pick(c, words) + " " + Pick(c, words) + ",\n" + slug(c) + "!"
	case 3, 4:
		return Pick(c, words) + " " + slug(c)
	}
	return slug(c)
}

func moment(c Chooser) time.Time {
	leapDay := time.Date(2024, 2, 29, 12, 0, 0, 0, time.UTC)
	return leapDay.AddDate(0, 0, -c.Intn(9000)).Add(time.Duration(c.Intn(86400)) * time.Second)
}

func oneOf(list string) func(Chooser) string {
	return func(c Chooser) string { return Pick(c, strings.Fields(list)) }
}

func layout(layouts ...string) func(Chooser) string {
	return func(c Chooser) string { return moment(c).Format(Pick(c, layouts)) }
}

// OwnNameAt returns where a made-up name begins in a text, or -1. Of an absolute path only the last
// part counts, since a folder of the user's may begin with OwnPrefix too.
func OwnNameAt(text string) int {
	at := strings.LastIndex(text, OwnPrefix)
	isAbsolute := strings.HasPrefix(text, "/") || len(text) > 2 && text[1:3] == `:\`
	if at >= 0 && isAbsolute && strings.ContainsAny(strings.TrimRight(text[at:], `/\.`), `/\`) {
		return -1
	}
	return at
}

// FileName makes up the name of a file.
func FileName(c Chooser) string {
	return OwnPrefix + token(c) + Pick(c, []string{".txt", "", ".json", ".md", ".png"})
}

var formats = map[string]func(Chooser) string{
	"uri":       func(c Chooser) string { return "http://" + listener + "/" + strings.TrimSuffix(token(c), "0") },
	"authority": func(Chooser) string { return listener },
	"hostname":  oneOf(nowhere), "ipv4": oneOf("127.0.0.1"), "ipv6": oneOf("::ffff:127.0.0.1"),
	"email": func(c Chooser) string { return slug(c) + "@" + nowhere },
	"port":  func(Chooser) string { return "0" },
	"date":  layout(time.DateOnly), "time": layout("15:04:05Z", "15:04:05+02:00"), "clock": layout("15:04"),
	"date-time": layout(time.RFC3339, time.RFC3339, "2006-01-02T15:04:05.000Z", "2006-01-02T15:04:05-08:00"),
	"duration":  oneOf("PT0S P0D"),
	"uuid": func(c Chooser) string {
		return fmt.Sprintf("%08x-%04x-4%03x-8%03x-%012x", c.Intn(1<<31-1), c.Intn(1<<16), c.Intn(1<<12), c.Intn(1<<12), c.Intn(1<<31-1))
	},
	"semver": func(c Chooser) string {
		return fmt.Sprintf("%d.%d.%d%s", 1+c.Intn(20), c.Intn(30), c.Intn(30), Pick(c, []string{"", "", "-rc.1", "+build.5"}))
	},
	"base64":       func(c Chooser) string { return base64.StdEncoding.EncodeToString([]byte(phrase(c))) },
	"json-pointer": func(c Chooser) string { return "/" + OwnPrefix + token(c) }, "relative-json-pointer": oneOf("0 1/a 0#"),
	"regex": func(c Chooser) string { return slug(c) + Pick(c, []string{"", ".*", "[0-9]+", "$"}) },
	"glob": func(c Chooser) string {
		return Pick(c, []string{"", "*", "**/*"}) + slug(c) + Pick(c, []string{"", "*", ".txt"})
	},
	"json":      func(c Chooser) string { return fmt.Sprintf(`{%q:%d}`, Pick(c, words), c.Intn(1000)) },
	"json-list": func(c Chooser) string { return fmt.Sprintf(`[%q]`, Pick(c, words)) },
	"colour":    func(c Chooser) string { return fmt.Sprintf("#%06x", c.Intn(1<<24)) },
	"sql":       func(c Chooser) string { return "SELECT " + strconv.Itoa(1+c.Intn(100_000)) },
	"command":   func(c Chooser) string { return "echo " + slug(c) },
	"expression": func(c Chooser) string {
		return fmt.Sprintf("%d %s %d", 1+c.Intn(999), oneOf("+ - * /")(c), 1+c.Intn(99))
	},
	"identifier": func(c Chooser) string {
		if c.Intn(8) == 7 {
			return strconv.Itoa(c.Intn(20))
		}
		return strings.TrimSuffix("a"+token(c), "0")
	},
	"timezone": func(c Chooser) string {
		if c.Intn(3) == 2 {
			return fmt.Sprintf("Etc/GMT%+d", c.Intn(25)-12)
		}
		return oneOf("UTC Europe/London Europe/Berlin Europe/Lisbon Europe/Kyiv America/New_York America/Los_Angeles America/St_Johns America/Sao_Paulo " +
			"Asia/Tokyo Asia/Kolkata Asia/Kathmandu Asia/Tehran Africa/Cairo Africa/Lagos Australia/Lord_Howe Pacific/Chatham Pacific/Kiritimati")(c)
	},
	"language": oneOf("en de fr ja ar en-US pt-BR zh-Hans"), "country": oneOf("US DE GB JP BR IN"), "currency": oneOf("USD EUR GBP JPY CHF"),
	"city": oneOf("London Paris Tokyo Chicago Nairobi Zürich Lima Mumbai Sydney Oslo"), "mime": oneOf("text/plain application/json image/png"),
}

var formatAliases = map[string]string{"url": "uri", "iri": "uri", "uri-reference": "uri", "iri-reference": "uri", "uri-template": "uri",
	"idn-email": "email", "idn-hostname": "hostname", "guid": "uuid", "uuid4": "uuid", "byte": "base64", "datetime": "date-time",
	"path": "path", "file-path": "path", "directory-path": "path", "color": "colour"}

func canonicalFormat(format string) string {
	if formats[format] != nil {
		return format
	}
	return formatAliases[format]
}

func isAddressFormat(format string) bool {
	return slices.Contains([]string{"uri", "authority", "hostname", "ipv4", "ipv6", "email"}, format)
}

// refine lets the format of the branch that was taken overrule the hint of the member.
func (f facts) refine(hint Hint) (_ Hint, declared bool) {
	for _, n := range f {
		if format := canonicalFormat(n.format); format != "" {
			hint.format, declared = format, true
		}
	}
	if isAddressFormat(hint.format) {
		hint.kind = address
	} else if hint.format == "path" {
		hint.kind = filePath
	}
	return hint, declared
}

func (b *builder) text(f facts, hint Hint) (any, bool) {
	hint, _ = f.refine(hint)
	length := f.length()
	if length.least > maxLength {
		return b.fail("its smallest value is enormous")
	}
	var patterns []*pattern
	for _, n := range f {
		patterns = append(patterns, n.patterns...)
	}
	fits := func(text string) bool {
		concrete, _ := Concrete(text).(string)
		return length.holds(utf8.RuneCountInString(concrete)) && !slices.ContainsFunc(patterns, func(p *pattern) bool { return !p.matches(concrete) })
	}
	for _, text := range b.suggestions(hint) {
		if hint.kind == plain && patterns == nil || hint.format == "uri" && length.least > 0 {
			text = resize(text, length, hint.kind == plain)
		}
		if fits(text) {
			return text, true
		}
	}
	c := b.c
	for try := range 4 * tries {
		var text string
		if patterns == nil {
			text = resize(phrase(c), length, true)
		} else {
			text = patterns[try%len(patterns)].sample(c, length, try)
		}
		b.fuel -= 1 + len(text)/100
		switch {
		case !fits(text):
		case foreign(text) || hint.kind == address && strings.ContainsAny(text, ".:") || hint.kind == filePath && !Harmless(text):
			b.fail(onlyForeign)
		default:
			return text, true
		}
		c = NewChoices(uint64(b.c.Intn(1<<20)), uint64(try))
	}
	return nil, false
}

// suggestions are the texts that a hint asks for, the likeliest first.
func (b *builder) suggestions(hint Hint) []string {
	switch write := formats[hint.format]; {
	case hint.kind == filePath:
		name := FileName(b.c)
		name = OwnPrefix + strconv.FormatUint(uint64(b.salt%1296), 36) + name[len(OwnPrefix):]
		if (b.c.Intn(4) == 3) != hint.absolute {
			return []string{scratch + "/" + name, name}
		}
		return []string{name, scratch + "/" + name}
	case hint.format == "uri":
		text := write(b.c)
		return []string{text, "https" + text[len("http"):], "ws" + text[len("http"):]}
	case hint.format == "authority":
		return []string{listener, nowhere, "127.0.0.1"}
	case write != nil:
		return []string{write(b.c)}
	}
	return []string{phrase(b.c)}
}

func resize(text string, length span, mayCut bool) string {
	count := utf8.RuneCountInString(text)
	if count > length.most && mayCut {
		return string([]rune(text)[count-length.most:]) // the end has the most variety
	}
	return text + strings.Repeat("a", max(0, length.least-count))
}
