package links

import (
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/generate"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/signs"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// given is what the user has told the server of: the places on its command line and in its environment.
type given struct{ folders, files, urls []string }

func givenIn(world scenario.World) (g given) {
	words := slices.Clone(world.Arguments)
	for _, name := range slices.Sorted(maps.Keys(world.Variables)) {
		if !strings.HasSuffix(name, "PATH") || strings.Contains(name, "_") {
			words = append(words, world.Variables[name])
		}
	}
	for _, word := range words {
		if option, value, found := strings.Cut(word, "="); found && strings.HasPrefix(option, "-") {
			word = value
		}
		if strings.Contains(word, "://") {
			if world.Confined { // elsewhere it could be reached
				g.urls = append(g.urls, word)
			}
			continue
		}
		for place := range strings.FieldsFuncSeq(word, func(r rune) bool { return r == ',' || r == os.PathListSeparator }) {
			g.add(place, world.Dir)
		}
	}
	return g
}

func (g *given) add(place, dir string) {
	if !filepath.IsAbs(place) {
		place = filepath.Join(dir, place)
	}
	info, err := os.Stat(place)
	place = filepath.ToSlash(filepath.Clean(place))
	switch {
	case err != nil || place == "/" || generate.Foreign(place):
	case info.IsDir():
		g.folders = append(g.folders, place)
		entries, _ := os.ReadDir(place) // a folder that cannot be listed is still worth naming
		isPlainFile := func(entry os.DirEntry) bool {
			return entry.Type().IsRegular() && entry.Name()[0] != '.' && !signs.MentionsSecret(entry.Name())
		}
		if at := slices.IndexFunc(entries, isPlainFile); at >= 0 {
			g.files = append(g.files, place+"/"+entries[at].Name())
		}
	default:
		g.files = append(g.files, place)
	}
}

// gridRange is where the labels and amounts of withinGrid lie in a sheet.
const gridRange = "A1:B3"

// usualValues are what an argument with one of these words in its name mostly takes. The first row that fits wins.
var usualValues = []struct{ words, values string }{
	{"formula", "=SUM(1,2)"}, {"range", gridRange + " D1:D3"}, {"revision ref rev commit committish", "HEAD"},
	{"sort order orderby column field", "id amount name body"}, {"color colour", "FF0000 red"}, {"encoding", "utf-8"},
}

var (
	quotedWord  = regexp.MustCompile("['\"`]([\\w.:+-]{1,40})['\"`](:?)")
	listOfWords = regexp.MustCompile(`(?i)\b(?:(?:valid|supported|available)(?: \w+){0,3}(?::| are)|(?:must be )?one of|must be|` +
		`options|e\.g\.,?):? +` +
		`((?:[\w.+-]+(?:, or |, | or |\|)?)+)|\(((?:[\w-]+(?:, or |, | or |\||/))+[\w-]+)(?:, etc\.)?\)`)
	cellRange     = regexp.MustCompile(`\b[A-Z]\d+:[A-Z]\d+\b`)
	oneCell       = regexp.MustCompile(`(?i)\b(?:top|upper).left\b.*\bcell\b`)
	wordSeparator = regexp.MustCompile(`, or |, | or |[|/]`)
	extension     = regexp.MustCompile(`(?:^|[\s'"(*])(\.[a-z][a-z0-9]{1,4})\b`)
)

// mentioned returns the values that a description or a refusal suggests, as in "must be one of: fast, exact".
func mentioned(text string) (values []any) {
	var words []string
	for _, match := range listOfWords.FindAllStringSubmatch(text, 4) {
		words = append(words, wordSeparator.Split(match[1]+match[2], 6)...)
	}
	for _, match := range quotedWord.FindAllStringSubmatch(text, 6) {
		if isKey := match[2] != ""; !isKey {
			words = append(words, match[1])
		}
	}
	for _, word := range words {
		word = strings.TrimRight(word, ".")
		if len(word) > 1 && generate.Harmless(word) && !strings.Contains(word, "zq") && !signs.SecretValue(word) {
			values = append(values, word)
		}
	}
	return values
}

// conventional returns the values that the name of a slot calls for, or nil.
func conventional(o *Operation, s Slot) (values []any) {
	inGrid := related(signs.Stems(o.Tool), []string{"range", "cell"}) && s.has("start", "end")
	switch {
	case s.Kind == ID:
		return nil
	case cellRange.MatchString(s.About) && !s.has("range", "cell"):
		return []any{gridRange}
	case oneCell.MatchString(s.About) && !s.has("range", "cell") && !inGrid:
		if o.fillsGrid() {
			return []any{"A1"}
		}
		return []any{"E1"} // clear of the table
	case !s.has("cell") && !inGrid:
	case s.has("end"):
		return []any{"B2"}
	case s.has("target", "destination"):
		return []any{"D1"}
	default:
		return []any{"A1"}
	}
	for _, row := range usualValues {
		if s.Kind == Other && s.Is(row.words) {
			for value := range strings.FieldsSeq(row.values) {
				values = append(values, value)
			}
			break
		}
	}
	if s.has("target", "branch", "base") && related(signs.Stems(o.Tool+" "+o.Description()), []string{"git", "commit"}) &&
		!o.Makes() {
		values = append(values, "HEAD")
	}
	return values
}

// Usual returns a value that a slot is likely to accept, if its name or description suggests one.
func (o *Operation) Usual(s Slot) any {
	for _, value := range slices.Concat(conventional(o, s), mentioned(s.About)) {
		if s.Fits(value) {
			return value
		}
	}
	return s.Value
}

// plainValues returns valid values for a slot that takes no mark.
func plainValues(s Slot, choices generate.Chooser) []any {
	if _, isFlag := s.Value.(bool); isFlag {
		proceed := s.has("confirm", "force", "confirmed")
		return []any{proceed, !proceed}
	}
	if s.Pinned() || s.IsAddress() {
		return []any{s.Value}
	}
	values := []any{s.Value, s.Another(choices), s.Another(choices)}
	if s.Numeric() && s.IsOpen() {
		values = []any{json.Number("1"), s.Value, json.Number("0"), json.Number("2")}
		// A table has room for a span of two from 1 on, whether it counts from 0 or from 1.
		switch inTable := s.has("row", "col", "column"); {
		case s.has("end") && (inTable || s.has("pos", "position")):
			values[0], values[3] = values[3], values[0]
		case s.has("index", "offset"):
			values[0], values[2] = values[2], values[0]
		case inTable && strings.HasSuffix(s.Name, "s"):
			values = slices.Insert(values, 0, any(json.Number("3")))
		}
	}
	return values
}

var extensionByWord = map[string]string{"excel": ".xlsx", "workbook": ".xlsx", "spreadsheet": ".xlsx",
	"worksheet": ".xlsx",
	"word":      ".docx", "docx": ".docx", "powerpoint": ".pptx", "presentation": ".pptx", "csv": ".csv", "json": ".json",
	"markdown": ".md", "note": ".md", "notebook": ".ipynb", "pdf": ".pdf", "sqlite": ".db", "database": ".db",
	"yaml": ".yaml"}

// extensionFor guesses which kind of file a slot names.
func (m *Model) extensionFor(o *Operation, s Slot) string {
	if s.isFolder() || related(lastOf(o.Thing), folderWords) {
		return ""
	}
	about := s.About + " " + o.Tool + " " + jsonvalue.Clip(o.Description(), 80)
	if match := extension.FindStringSubmatch(about); match != nil {
		return match[1]
	}
	for _, word := range signs.Stems(about) {
		if known := extensionByWord[word]; known != "" {
			return known
		}
	}
	return cmp.Or(m.extensions[s.Name], ".txt")
}

// Folders returns where the files of a case may be made, the likeliest first. The empty one is the server's choice.
func (m *Model) Folders() []string {
	return distinct(slices.Concat(m.proven, m.given.folders, []string{scenario.Placeholder(scenario.VarRoots), ""}))
}

// Given returns the folders that the user has named to the server.
func (m *Model) Given() []string { return m.given.folders }

func fileIn(folder, mark, extension string) string {
	if folder != "" {
		folder += "/"
	}
	return folder + generate.OwnPrefix + mark + extension
}

func distinct[T comparable](all []T) (kept []T) {
	for _, each := range all {
		if !slices.Contains(kept, each) {
			kept = append(kept, each)
		}
	}
	return kept
}

// NewFile returns a path for a slot, with a mark in its name, in the likeliest folder.
func (m *Model) NewFile(o *Operation, s Slot, mark string) string {
	return fileIn(m.Folders()[0], mark, m.extensionFor(o, s))
}
