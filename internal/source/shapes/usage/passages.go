package usage

import (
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

// Passages returns groups of passages that may read an answer, the likeliest first: those that name the
// request's path, those that name the tool, and those nearest to them that read a member.
func (c Code) Passages(urlPattern, tool, member string) (groups [][]string) {
	ofPath, ofTool := c.ofPath(urlPattern), c.mentions(tool)
	ofTool = ofTool[:min(len(ofTool), perGroup)]
	groups = append(groups, c.cut(ofPath, before, after), c.cut(ofTool, before, after))
	if member == "" {
		return groups
	}
	landmarks := slices.Concat(ofPath, ofTool)
	distance := func(at int) int {
		nearest := len(c)
		for _, landmark := range landmarks {
			nearest = min(nearest, max(at-landmark, landmark-at))
		}
		return nearest
	}
	readers := c.mentions("." + member)
	slices.SortStableFunc(readers, func(a, b int) int { return distance(a) - distance(b) })
	for group := range slices.Chunk(readers[:min(len(readers), 3*perGroup)], perGroup) {
		groups = append(groups, c.cut(group, around, around))
	}
	return groups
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
