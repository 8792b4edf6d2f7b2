package compare

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/rules/marks"
	"github.com/mcp-shakedown/shakedown/internal/source/links"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// pager is the arguments by which a tool pages.
type pager struct {
	size, position links.Slot
	// first is the position of the first page, unless the tool takes a cursor.
	first          int
	cursor, counts bool
}

func pagerOf(o *links.Operation) (p pager, found bool) {
	sized, placed := false, false
	for _, s := range o.Slots {
		inOtherUnits := s.Is("line char character byte length token row col column") && !s.Is("page continuation next")
		switch isSize := s.Is("limit size per count max top take first"); {
		case inOtherUnits || !s.IsOpen():
		case s.Numeric() && isSize:
			p.size, sized = s, true
		case s.Is("cursor token") && !s.Numeric():
			p.position, p.cursor, placed = s, true, true
		case s.Numeric() && s.Is("offset skip page") && !placed:
			p.position, p.counts, placed = s, s.Is("page"), true
		}
	}
	if !sized || !placed {
		return p, false
	}
	declared, hasDefault := jsonvalue.Int(o.Definition, "inputSchema", "properties", p.position.Name, "default")
	about := strings.ToLower(p.position.About)
	switch {
	case hasDefault:
		p.first = declared
	case strings.Contains(about, "0-") || strings.Contains(about, "zero"):
	case p.counts || !p.position.Fits(json.Number("0")) || strings.Contains(about, "1-"):
		p.first = 1
	}
	return p, !strings.Contains(about, "line") && !strings.Contains(about, "character")
}

// pagings read the same items in one page and in several.
func pagings(m *links.Model, o *links.Operation) (all []comparison) {
	p, pages := pagerOf(o)
	if !o.Reads() || !pages {
		return nil
	}
	for _, walk := range [][2]int{{1, 2}, {2, 2}, {2, 4}, {3, 3}} {
		size, count := walk[0], walk[1]
		if !p.size.Fits(number(size)) || !p.size.Fits(number(size*count)) {
			continue
		}
		all = append(all, comparison{marks.Page, func(t *trial) {
			if take, call := t.fill(m, o, p, size*count); take != nil {
				t.walk(take, call, p, size, count)
			}
		}})
	}
	return all
}

func number(n int) json.Number { return json.Number(strconv.Itoa(n)) }

// fill returns a call of the tool that has something to list. It makes one item fewer than the pages hold, so that
// on an empty store the last is not full.
func (t *trial) fill(m *links.Model, o *links.Operation, p pager, wanted int) (*links.Take, links.Call) {
	for _, writer := range m.Operations {
		at := slices.IndexFunc(writer.Views, func(v links.View) bool {
			return v.Operation == o && v.ShowsAny(own(writer)...) && sharedBy(writer, v)
		})
		if at < 0 || !writer.Makes() {
			continue
		}
		base, call := t.newTake(), writer.Views[at].Call
		if !base.Play(writer.Recipe.Prelude(), t.as(marks.Glance)) {
			return nil, call
		}
		for range max(2, wanted-1) {
			base.Fork(len(base.Exchanges), writer.Recipe.Prelude().Marks()).Step(writer.Recipe.Last(), t.as(marks.Glance))
		}
		return base, call
	}
	take := t.newTake()
	if !take.Play(o.Recipe.Prelude(), t.as(marks.Glance)) {
		return nil, links.Call{}
	}
	return take, o.Recipe.Last()
}

func (t *trial) walk(take *links.Take, call links.Call, p pager, size, count int) {
	start := call.Set(p.position, number(p.first))
	if p.position.Optional != nil {
		start = start.With(p.position.Path, jsonvalue.Remove)
	}
	whole := start.Set(p.size, number(size*count))
	if len(marks.Items(take.Send(whole, t.as(marks.Before, strconv.Itoa(size*count))))) <= size {
		return
	}
	var previous *scenario.Exchange
	for page := range count {
		next := start.Set(p.size, number(size))
		switch {
		case page == 0:
		case p.cursor && marks.NextCursor(previous) != "":
			next = next.Set(p.position, t.session.Ref(previous, "/result/content/0/text", marks.NextCursor(previous)))
		case p.cursor:
			continue
		case p.counts:
			next = next.Set(p.position, number(p.first+page))
		default:
			next = next.Set(p.position, number(p.first+page*size))
		}
		notes := []string{strconv.Itoa(size), strconv.Itoa(page)}
		if p.cursor {
			notes = append(notes, marks.Cursor)
		}
		previous = take.Send(next, t.as(marks.Act, unsureIf(p.guessesFirst(call), notes...)...))
	}
	take.Send(whole, t.as(marks.After, strconv.Itoa(size*count)))
}

// guessesFirst says whether nothing tells if the tool counts its pages from 0 or from 1.
func (p pager) guessesFirst(call links.Call) bool {
	hasDefault := jsonvalue.Has(call.Definition, "inputSchema", "properties", p.position.Name, "default")
	described := strings.ContainsAny(p.position.About, "01")
	return p.counts && !hasDefault && !described && p.position.Fits(json.Number("0"))
}
