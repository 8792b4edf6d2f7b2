// Package usage reads a server's JavaScript or Python for the members that it takes from an API's answer.
// It matches patterns and parses nothing, so what it gives is a guess to try on the running server.
package usage

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

const (
	maxMentions = 2000
	perGroup    = 4
	// An answer is read after its request is made, and mostly within a screenful.
	before, after = 200, 2500
	around        = 700
)

// Code is the text of a server's own source files.
type Code string

// Clues are what is known of a failed call.
type Clues struct {
	// URL is the pattern of the request's address.
	URL, Tool, Complaint string
	// Member is the one that was read from something absent, if any.
	Member string
}

// Passages returns groups of passages that may read an answer, the likeliest first: those that word the
// complaint, name the request's path or name the tool, and then the nearest that read the member or a body.
func (c Code) Passages(clues Clues) [][]string {
	ofComplaint, ofPath, ofTool := c.ofComplaint(clues.Complaint), c.ofPath(clues.URL), c.mentions(clues.Tool)
	ofTool = ofTool[:min(len(ofTool), perGroup)]
	groups := [][]string{
		c.cut(ofComplaint, around, 2*around), c.cut(ofPath, before, after), c.cut(ofTool, before, after),
	}

	landmarks := slices.Concat(ofComplaint, ofPath, ofTool)
	distance := func(at int) int {
		nearest := len(c)
		for _, landmark := range landmarks {
			nearest = min(nearest, max(at-landmark, landmark-at))
		}
		return nearest
	}
	addNearest := func(places []int, most int) {
		slices.SortStableFunc(places, func(a, b int) int { return distance(a) - distance(b) })
		for group := range slices.Chunk(places[:min(len(places), most)], perGroup) {
			groups = append(groups, c.cut(group, around, around))
		}
	}
	if clues.Member != "" {
		addNearest(c.mentions("."+clues.Member), 3*perGroup)
	}
	addNearest(slices.Concat(c.mentions(".json()"), c.mentions("response.data")), perGroup)
	return groups
}

var prose = regexp.MustCompile(`[A-Za-z][A-Za-z_ ]{12,60}`)

// ofComplaint returns where the code holds the last run of words in a complaint that it holds at all.
// Errors are wrapped from the front, so the last is the nearest to the cause.
func (c Code) ofComplaint(said string) []int {
	for _, phrase := range slices.Backward(prose.FindAllString(said, perGroup)) {
		if found := c.mentions(strings.TrimSpace(phrase)); len(found) > 0 && len(found) <= 2*perGroup {
			return found[:min(len(found), perGroup)]
		}
	}
	return nil
}

// Parents returns the names of the members from which the code reads a member, the most frequent first.
func (c Code) Parents(member string) []string {
	counts := map[string]int{}
	for _, at := range c.mentions("." + member) {
		start := at
		for start > 0 && isNamePart(c[start-1]) {
			start--
		}
		counts[string(c[start:at])]++
	}
	delete(counts, "")
	names := slices.Sorted(maps.Keys(counts))
	slices.SortStableFunc(names, func(a, b string) int { return counts[b] - counts[a] })
	return names[:min(len(names), perGroup)]
}

// ofPath returns where the code names the rarest fixed part of a URL's path.
func (c Code) ofPath(urlPattern string) (rarest []int) {
	_, path, _ := strings.Cut(urlPattern, "/")
	var parts []string
	for stretch := range strings.SplitSeq(path, "*") {
		for part := strings.Trim(stretch, "/"); len(part) > 2; _, part, _ = strings.Cut(part, "/") {
			parts = append(parts, "/"+part, `"`+part, `'`+part, "`"+part)
		}
	}
	for _, part := range parts {
		if found := c.mentions(part); len(found) > 0 && (rarest == nil || len(found) < len(rarest)) {
			rarest = found
		}
	}
	return rarest[:min(len(rarest), perGroup)]
}

// mentions returns where a text stands in the code without being the start of a longer name.
func (c Code) mentions(text string) (places []int) {
	for from := 0; text != "" && len(places) < maxMentions; {
		at := strings.Index(string(c[from:]), text)
		if at < 0 {
			break
		}
		from += at + len(text)
		if from == len(c) || !isNamePart(c[from]) {
			places = append(places, from-len(text))
		}
	}
	return places
}

func isNamePart(b byte) bool {
	isLetter := b|0x20 >= 'a' && b|0x20 <= 'z'
	isDigit := b >= '0' && b <= '9'
	return isLetter || isDigit || b == '_'
}

func (c Code) cut(places []int, before, after int) (passages []string) {
	for _, at := range places {
		passages = append(passages, string(c[max(0, at-before):min(len(c), at+after)]))
	}
	return passages
}
