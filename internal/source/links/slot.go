package links

import (
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/generate"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/signs"
)

// Kind is what a value is for, as far as its name tells.
type Kind uint8

// The kinds.
const (
	Other Kind = iota
	ID
	Name
	Path
	Text
	Query
	Statement
)

var kindByWord = func() map[string]Kind {
	byWord := map[string]Kind{}
	for kind, words := range map[Kind]string{
		ID:    "id uuid guid identifier hash sha handle permalink pk",
		Name:  "name title key slug",
		Text:  "text content body description message value note comment summary detail data string str observation",
		Query: "query q search keyword term pattern",
	} {
		for word := range strings.FieldsSeq(words) {
			byWord[word] = kind
		}
	}
	return byWord
}()

var (
	newWords  = strings.Fields("new destination dest dst replacement replace output")
	oldWords  = strings.Fields("old source src find search original existing current")
	fileWords = strings.Fields("file document workbook spreadsheet presentation notebook note page database text " +
		"content csv json pdf")
	placingWords = strings.Fields("after before below above near between under")
	folderWords  = strings.Fields("dir directory folder repo repository root cwd workdir workspace project vault")
)

// meaning is what the name of an argument, or of a member of an answer, says of its value.
type meaning struct {
	Kind Kind
	// words are those of the name. The thing is what they say the value belongs to: "note" for note_id.
	words, thing []string
	// implied is true if the name is bare, so that the thing is that of the surrounding array or tool.
	implied bool
}

func meaningOf(path, toolThing []string) meaning {
	names := slices.DeleteFunc(slices.Clone(path), func(name string) bool { return len(signs.Stems(name)) == 0 })
	if len(names) == 0 {
		return meaning{Kind: Name, thing: toolThing, implied: true}
	}
	m := meaning{words: signs.Stems(names[len(names)-1])}
	m.Kind = kindByWord[m.words[len(m.words)-1]]
	m.thing = slices.DeleteFunc(slices.Clone(m.words), func(word string) bool {
		isHead := word == m.words[len(m.words)-1] && m.Kind != Other
		return isHead || related([]string{word}, newWords) || slices.Contains(oldWords, word) || word == "target" ||
			word == "path"
	})
	if len(m.thing) == 0 {
		m.thing, m.implied = toolThing, true
		if len(names) > 1 {
			m.thing = slices.Concat(signs.Stems(names[len(names)-2]), toolThing)
		}
	}
	return m
}

func (m meaning) has(words ...string) bool {
	return slices.ContainsFunc(m.words, func(word string) bool { return slices.Contains(words, word) })
}

// Is says whether the name has any of these words.
func (m meaning) Is(words string) bool { return m.has(strings.Fields(words)...) }

// Slot is a place for one value in a tool's arguments.
type Slot struct {
	generate.Slot
	meaning
	// Optional is the path of the outermost optional member that the slot lies in, or nil.
	Optional []string
	// Free is true if any word will do.
	Free bool
	// About is its description, from the schema or from the tool's own.
	About string
	// locates is true of a text that says where to act, and so must be one that is stored.
	locates bool
}

// Pointer returns the slot's place as a JSON pointer.
func (s Slot) Pointer() string { return jsonvalue.Pointer(s.Path) }

// Numeric says whether the slot holds a number.
func (s Slot) Numeric() bool {
	_, isNumber := s.Value.(json.Number)
	return isNumber && !s.Free
}

// Identifies says whether the value says which thing is meant.
func (s Slot) Identifies() bool { return s.Kind == ID || s.Kind == Name || s.Kind == Path }

// takesType is false of a file whose extension is none of those that the slot's description names.
func (s Slot) takesType(file string) bool {
	named := s.Kind == Path && path.Ext(file) != "" && extension.MatchString(s.About)
	return !named || strings.Contains(s.About, path.Ext(file))
}

func (s Slot) isFolder() bool { return s.Kind == Path && s.has(folderWords...) && !s.has("file") }

const (
	maxSlots   = 32
	sampleMark = "zqaaaaaaa"
)

// pruned returns the fullest arguments that have no more than maxSlots values. The deepest optional ones go first.
func pruned(schema *generate.Schema) any {
	fullest := schema.Fullest()
	members := schema.Slots(fullest)[1:]
	slices.SortStableFunc(members, func(a, b generate.Slot) int { return len(a.Path) - len(b.Path) })
	for _, member := range slices.Backward(members) {
		if countLeaves(fullest) <= maxSlots {
			break
		}
		inObject := jsonvalue.Object(fullest, member.Path[:len(member.Path)-1]...) != nil
		if !inObject {
			continue
		}
		if fewer := jsonvalue.With(fullest, member.Path, jsonvalue.Remove); schema.Accepts(fewer) {
			fullest = fewer
		}
	}
	return fullest
}

func isLeaf(value any) bool { return len(jsonvalue.Object(value))+len(jsonvalue.Array(value)) == 0 }

func countLeaves(value any) (count int) {
	jsonvalue.Walk(value, func(_ []string, each any) { count += when(isLeaf(each), 1) })
	return count
}

func slotsOf(o *Operation) (slots []Slot) {
	for _, each := range o.Schema.Slots(o.Fullest)[1:] {
		if !isLeaf(each.Value) || len(slots) == maxSlots {
			continue
		}
		s := Slot{Slot: each, meaning: meaningOf(each.Path, o.Thing), Optional: optionalPart(o, each.Path)}
		s.About = each.Description() + " " + documented(o.Description(), each.Name)
		text, isText := each.Value.(string)
		// Without a format or a pattern to follow, the simplest text is a run of the letter a.
		plain := !isText || strings.Trim(text, "a") == "" || s.Kind == Text || s.Kind == Name || s.Kind == Query
		s.Free = plain && !each.IsAddress() && !each.Pinned() && each.Fits(sampleMark)
		switch {
		case isText && takesSQL(o, s):
			s.Kind = Statement
		case isText && s.Kind == Other && cellRange.MatchString(s.About):
			s.Free = false
		case isText && each.IsPath() && each.IsOpen() && s.Kind != ID:
			s.Kind, s.Free = Path, false
		}
		s.locates = s.Kind == Text && (s.has("anchor", "target") || related(s.words[:len(s.words)-1], landmarks(o)))
		slots = append(slots, s)
	}
	return slots
}

// landmarks returns what a tool acts beside: "header" for replace_block_below_header.
func landmarks(o *Operation) []string {
	words := signs.Stems(o.Tool)
	at := slices.IndexFunc(words, func(word string) bool { return slices.Contains(placingWords, word) })
	if at < 0 {
		return nil
	}
	return words[at+1:]
}

// opensGrid says whether the slot is the first cell of a table.
func (s Slot) opensGrid() bool {
	at := len(s.Path) - 2
	return at >= 1 && s.Free && slices.Equal(s.Path[at:], []string{"0", "0"})
}

func takesSQL(o *Operation, s Slot) bool {
	named := s.has("query", "statement") && mentionsSQL.MatchString(s.About+o.Description())
	return s.Optional == nil && (s.has("sql") || named && !related(signs.Stems(o.Tool), []string{"search"}))
}

func optionalPart(o *Operation, path []string) []string {
	for end := 1; end <= len(path); end++ {
		inArray := jsonvalue.Array(o.Fullest, path[:end-1]...) != nil
		isFirstItem := inArray && path[end-1] == "0"
		if !isFirstItem && o.Schema.Accepts(jsonvalue.With(o.Fullest, path[:end], jsonvalue.Remove)) {
			if end == 1 && len(path) > 1 && len(jsonvalue.Object(o.Fullest)) == 1 {
				continue // a lone wrapper around all arguments
			}
			return path[:end]
		}
	}
	return nil
}

// documented returns the line of a docstring that describes an argument.
func documented(description, name string) string {
	if !strings.Contains(description, name) {
		return ""
	}
	line := regexp.MustCompile(`(?m)^[\s*-]*(?::param )?` + regexp.QuoteMeta(name) + `\b[^:\n]{0,30}:(.*)$`)
	if match := line.FindStringSubmatch(description); match != nil {
		return match[1]
	}
	return ""
}

// SlotOf returns the slot in which a call holds a mark.
func (c Call) SlotOf(mark string) (Slot, bool) {
	for _, s := range c.Slots {
		if strings.Contains(jsonvalue.Text(jsonvalue.Get(c.Arguments, s.Path...)), mark) {
			return s, true
		}
	}
	return Slot{}, false
}

// Has says whether the call fills a slot.
func (c Call) Has(s Slot) bool { return jsonvalue.Has(c.Arguments, s.Path...) }

// Set returns the call with a slot filled, together with the optional member that it lies in.
func (c Call) Set(s Slot, value any) Call {
	if s.Optional != nil && !jsonvalue.Has(c.Arguments, s.Optional...) {
		c = c.With(s.Optional, jsonvalue.Get(c.Fullest, s.Optional...))
	}
	return c.With(s.Path, value)
}
